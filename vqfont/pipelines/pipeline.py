"""From reference glyphs to a font, in one call."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import torch
from torch import distributed

from vqfont.devices import choose_device, painting_dtype
from vqfont.errors import ModelError
from vqfont.fonts import Face, FontJob, Glyphs, load_references
from vqfont.fonts.references.loading import Source
from vqfont.pipelines import hub
from vqfont.pipelines.generator import FontGenerator
from vqfont.pipelines.making import Made, Maker
from vqfont.pipelines.painter import Painter
from vqfont.pipelines.storage import load_model, save_model, write_files
from vqfont.pipelines.tuning import tune
from vqfont.progress import Progress

TUNE_SECONDS = 160.0


class VQFontPipeline:
    """Makes glyphs in the style of some references.

    Args:
        generator: Built from any parts. It is moved to the device.
        device: By default a CUDA GPU if there is one.
        dtype: Of matrix products. By default bfloat16 where the hardware has it, int8 on other x86 CPUs, and
            otherwise float32.
    """

    def __init__(
        self, generator: FontGenerator, *, device: str | torch.device | None = None, dtype: torch.dtype | None = None
    ) -> None:
        self.device = choose_device(device)
        self.dtype = painting_dtype(self.device, dtype)
        self.generator: FontGenerator = generator.to(self.device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]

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
        generator = load_model(hub.locate(model, revision))
        if not isinstance(generator, FontGenerator):
            raise ModelError(f"{model} holds a {type(generator).__name__}, not a generator. Give the folder above it.")
        return cls(generator, device=device, dtype=dtype)

    def save_pretrained(self, folder: str | PathLike) -> None:
        """Write the weights, their configuration and, if the folder has none, a model card."""
        save_model(self.generator, Path(folder))
        if not Path(folder, "README.md").exists():
            write_files(Path(folder), {"README.md": hub.model_card(self.generator).encode()})

    def push_to_hub(self, repo_id: str, *, private: bool = True, revision: str | None = None) -> str:
        """Upload the model and return the commit's address. A tuned model holds your face, hence `private`."""
        with TemporaryDirectory() as folder:
            self.save_pretrained(folder)
            return hub.upload(Path(folder), repo_id, private=private, revision=revision)

    def __call__(
        self,
        text: str,
        references: Source,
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
            references: A font file, a folder of pictures, filled-in sheets or {character: image}.
            content_font: The font that gives the characters' shapes, if not Noto Sans CJK.
            forms: The region whose forms to make: cn, tw, hk or jp. By default the references', or else cn.
            seed: Any but 0 gives other drawings, the same for the same seed. Odd ones take over no components.
            progress: Called with (done, total) after each batch.
            batch_size: Characters painted at once.
            sharded: Share the work among the processes of `torch.distributed`, which must all make this same
                call. Each gets the whole result.
        """
        job = FontJob(text, load_references(references, content_font, forms=forms))
        if job.wanted:
            painter = Painter(
                self.generator, job.references, job.wanted, dtype=self.dtype, batch_size=batch_size, seed=seed
            )
            maker, done = Maker(painter, job.finisher), 0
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
        progress: Progress | None = None,
    ) -> Self:
        """Return a copy adapted to these references, or this very pipeline if held-back ones show no gain."""
        tuned = tune(self.generator, load_references(references, content_font), self.dtype, seconds, progress)
        return self if tuned is None else type(self)(tuned, device=self.device, dtype=self.dtype)


def _share_out(maker: Maker, chars: str) -> Iterator[list[Made]]:
    """Each process paints every n-th character, and all exchange a batch at a time, until none has any left."""
    mine = maker.batches(chars[distributed.get_rank() :: distributed.get_world_size()])
    while True:
        gathered: list[list[Made] | None] = [None] * distributed.get_world_size()
        distributed.all_gather_object(gathered, next(mine, None))
        if all(batch is None for batch in gathered):
            return
        yield from filter(None, gathered)
