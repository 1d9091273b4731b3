"""From reference glyphs to a font, in one call."""

import copy
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import torch
from torch import Tensor, distributed, nn

from vqfont.devices import choose_device, painting_dtype
from vqfont.errors import InputError, ModelError
from vqfont.fonts import Face, FontJob, Glyphs, load_references, trace
from vqfont.fonts.references.loading import Source
from vqfont.pipelines.generator import FontGenerator
from vqfont.pipelines.making import Made, Maker
from vqfont.pipelines.painter import Painter, as_tensor
from vqfont.pipelines.style import Blend, Style
from vqfont.pipelines.tuning import tune
from vqfont.progress import Progress
from vqfont.saving import hub
from vqfont.saving.storage import TOKENIZER, load_model, save_model, write_files

TUNE_SECONDS = 160.0


class VQFontPipeline:
    """Makes glyphs in the style of some references.

    Args:
        generator: Built from any parts. It is moved to the device.
        tokenizer: The one that the generator was trained with, to be saved beside it. Generating needs none.
        device: By default a CUDA GPU if there is one.
        dtype: Of matrix products. By default bfloat16 where the hardware has it, int8 on other x86 CPUs, and
            otherwise float32.
    """

    def __init__(
        self,
        generator: FontGenerator,
        *,
        tokenizer: nn.Module | None = None,
        device: str | torch.device | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        self.generator, self._dtype = generator.eval(), dtype
        self._tokenizer: nn.Module | Path | None = tokenizer
        self.device = choose_device(device)
        self.to()

    @property
    def tokenizer(self) -> nn.Module | None:
        """Opened on first use, since its library is slow to import."""
        if isinstance(self._tokenizer, Path):
            self._tokenizer = load_model(self._tokenizer).to(self.device)
        return self._tokenizer

    def to(self, device: str | torch.device | torch.dtype | None = None, dtype: torch.dtype | None = None) -> Self:
        """Move to a device, paint in another type, or both. Styles must then be encoded again."""
        device, dtype = (None, device) if isinstance(device, torch.dtype) else (device, dtype)
        device = choose_device(device or self.device)
        self.dtype, self.device, self._dtype = (
            painting_dtype(device, dtype or self._dtype),
            device,
            dtype or self._dtype,
        )
        self.generator.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        if isinstance(self._tokenizer, nn.Module):
            self._tokenizer.to(device)
        return self

    @classmethod
    def from_pretrained(
        cls,
        model: str | PathLike = "base",
        *,
        revision: str | None = None,
        device: str | torch.device | None = None,
        dtype: torch.dtype | None = None,
    ) -> Self:
        """Open the shipped model, a folder or a hub id. Nothing in it is run as code."""
        generator = load_model(folder := hub.locate(model, revision))
        if not isinstance(generator, FontGenerator):
            raise ModelError(f"{model} holds a {type(generator).__name__}, not a generator. Give the folder above it.")
        pipe = cls(generator, device=device, dtype=dtype)
        pipe._tokenizer = (folder / TOKENIZER).resolve() if (folder / TOKENIZER).is_dir() else None
        return pipe

    def save_pretrained(self, folder: str | PathLike) -> None:
        """Write the weights, their configuration, any tokenizer and, if the folder has none, a model card."""
        if self.tokenizer is not None:
            save_model(self.tokenizer, Path(folder, TOKENIZER))
        save_model(self.generator, Path(folder))
        if not Path(folder, "README.md").exists():
            write_files(Path(folder), {"README.md": hub.model_card(self.generator).encode()})

    def push_to_hub(self, repo_id: str, *, private: bool = True, revision: str | None = None) -> str:
        """Upload the model and return the commit's address. A tuned model holds your face, hence `private`."""
        with TemporaryDirectory() as folder:
            self.save_pretrained(folder)
            return hub.upload(Path(folder), repo_id, private=private, revision=revision)

    def encode(
        self,
        references: Source,
        *,
        content_font: Face | str | PathLike | None = None,
        forms: str | None = None,
        lazy: bool = False,
    ) -> Style:
        """The style of some references, to give in their place to any number of calls. A `lazy` one comes sooner."""
        style = Style(Painter(self.generator, load_references(references, content_font, forms=forms), dtype=self.dtype))
        return style if lazy else style.prepare()

    def paint(self, text: str, references: Source | Style | Blend) -> Tensor:
        """The network's own picture of each character of `text`: (b 1 128 128) in [0, 1], with ink = 1."""
        style = references if isinstance(references, Style | Blend) else self.encode(references, lazy=True)
        content = (style.first if isinstance(style, Blend) else style).references.content
        if not text or not all(map(content.has, text)):
            raise InputError(f"The content font doesn't draw every character of {text[:20]!r}. Give hanzi alone.")
        return as_tensor(style.paint(text), self.device)

    def __call__(
        self,
        text: str,
        references: Source | Style | Blend,
        *,
        content_font: Face | str | PathLike | None = None,
        forms: str | None = None,
        seed: int = 0,
        progress: Progress | None = None,
        batch_size: int | None = None,
        sharded: bool = False,
    ) -> Glyphs:
        """Make the characters of `text`. Those among the references stay the user's own.

        Args:
            text: The characters to make.
            references: A font file, a folder of pictures, filled-in sheets or {character: image}; or a style from
                `encode`, which has its forms already. A blend is only traced, and has no glyphs of the user's.
            content_font: The font that gives the characters' shapes, if not Noto Sans CJK.
            forms: The region whose forms to make: cn, tw, hk or jp. By default the references', or else cn.
            seed: Any but 0 gives other drawings, the same for the same seed. Odd ones take over no components.
            progress: Called with (done, total) after each batch.
            batch_size: Characters painted at once.
            sharded: Share the work among the processes of `torch.distributed`, which must all make this same
                call. Each gets the whole result.
        """
        if isinstance(references, Style | Blend) and (content_font or forms):
            raise InputError(
                "An encoded style has its content font already. Give `forms` or `content_font` to `encode`."
            )
        if isinstance(references, Blend):
            return _blended(text, references)
        if isinstance(references, Style):
            job = FontJob(text, references.references)
            job.foundry = references.foundry
        else:
            job = FontJob(text, load_references(references, content_font, forms=forms))
        if job.wanted:
            style = references if isinstance(references, Style) else self.encode(job.references, lazy=True)
            painter = style.painter.ready_for(job.wanted, batch_size=batch_size, seed=seed)
            maker, done = Maker(painter, job.foundry.finisher), 0
            for batch in _share_out(maker, job.wanted) if sharded else maker.batches(job.wanted):
                for made in batch:
                    job.put(made.char, made.outline, doubt=made.doubt)
                done += len(batch)
                if progress:
                    progress(done, len(job.wanted))
        return job.finish()

    def tune(
        self,
        references: Source,
        *,
        content_font: Face | str | PathLike | None = None,
        seconds: float = TUNE_SECONDS,
        steps: int | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Return a copy adapted to these references, or this very pipeline if held-back ones show no gain.

        With `steps` in place of `seconds`, the same references give the same model.
        """
        tuned = tune(self.generator, load_references(references, content_font), self.dtype, seconds, steps, progress)
        if tuned is None:
            return self
        pipe = copy.copy(self)
        pipe.generator = tuned
        return pipe


def _blended(text: str, blend: Blend) -> Glyphs:
    """The nearer style gives the em, the letters and the punctuation."""
    references = (blend.first, blend.second)[blend.weight > 0.5].references
    job = FontJob(text, references, redraw_own=True)
    for start in range(0, len(job.wanted), 256):
        chars = job.wanted[start : start + 256]
        for char, outline in zip(chars, trace(blend.paint(chars), references.frame, advance=references.advance)):
            job.put(char, outline)
    return job.finish()


def _share_out(maker: Maker, chars: str) -> Iterator[list[Made]]:
    """Each process paints every n-th character, and all exchange a batch at a time, until none has any left."""
    mine = maker.batches(chars[distributed.get_rank() :: distributed.get_world_size()])
    while True:
        gathered: list[list[Made] | None] = [None] * distributed.get_world_size()
        distributed.all_gather_object(gathered, next(mine, None))
        if all(batch is None for batch in gathered):
            return
        yield from filter(None, gathered)
