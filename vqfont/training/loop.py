"""The training loop, which is the same for both stages."""

import math
import os
import signal
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from threading import current_thread, main_thread

import torch
from accelerate import Accelerator
from einops import rearrange
from PIL import Image
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.utils.data import DataLoader
from tqdm import tqdm

from vqfont.devices import fastest_dtype
from vqfont.errors import TrainingError
from vqfont.muon import muon_and_adam
from vqfont.training.checkpoint import Position, load_checkpoint, save_checkpoint
from vqfont.training.data.episodes import Drawn, Episodes
from vqfont.training.recipe import Recipe
from vqfont.training.replay import Replay
from vqfont.training.stages import Stage, StepResult

LOG_STEPS = 50
SAVE_SECONDS = 120
DECAY_STEPS, CONTEST_START = 10_000, 10_000  # as in the authors' configuration


@dataclass(frozen=True)
class Plan:
    """One stage's share of a run. It lasts `steps` steps or, if that is 0, `seconds` of training."""

    name: str
    lr: float
    steps: int
    seconds: float

    def progress(self, position: Position) -> float:
        return position.step / self.steps if self.steps else position.seconds / max(self.seconds, 1e-9)


def run_stage(
    stage: Stage,
    data: Episodes,
    plan: Plan,
    recipe: Recipe,
    out: Path,
    accelerator: Accelerator,
    deadline: float,
    ready: Callable[[], None] | None = None,
) -> bool:
    """Train, from the checkpoint in `out` if there is one. `ready` is as for `train`.

    Returns False, after saving, if `time.monotonic` reached the deadline or SIGTERM came.
    """
    device, checkpoint = accelerator.device, out / "checkpoints" / f"{plan.name}.safetensors"
    stage.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    stage.dtype = fastest_dtype(device)
    optimizers = _optimizers(stage, plan.lr, recipe, recipe.discriminator_lr if plan.name == "generator" else 0.0)
    model = accelerator.prepare_model(stage)
    if recipe.compile and plan.name == "generator":  # the quantizer's updates don't compile
        model = torch.compile(model, dynamic=False)
    if ready:
        stage.total(model(data[0][0].to(device).finish(recipe))[0]).backward()
        stage.zero_grad()
        ready()
    position = load_checkpoint(checkpoint, stage, optimizers) if checkpoint.exists() else Position()
    if plan.progress(position) >= 1:
        return True

    rates = [optimizer.defaults["lr"] for optimizer in optimizers]
    alone_on_gpu = device.type == "cuda" and accelerator.num_processes == 1
    replayed = (recipe.compile or recipe.replay) and plan.name == "generator" and alone_on_gpu
    for optimizer in optimizers:  # a recorded step can only read its rate from a tensor
        optimizer.param_groups[0].update(lr=torch.zeros((), device=device), capturable=device.type == "cuda")

    def step(drawn: Drawn) -> StepResult:
        terms, pictures = model(drawn.finish(recipe))
        accelerator.backward(stage.total(terms))
        gradient = accelerator.clip_grad_norm_(stage.parameters(), 2.0 if recipe.optimizer == "muon" else math.inf)
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()
        return StepResult({name: term.detach() for name, term in terms.items()} | {"gradient": gradient}, pictures)

    run_step = Replay(step) if replayed else step
    workers = max(0, (os.cpu_count() or 1) // accelerator.num_processes - 3) if device.type == "cuda" else 0
    numbers = count(position.step * accelerator.num_processes + accelerator.process_index, accelerator.num_processes)
    batches = DataLoader(data, None, sampler=numbers, num_workers=min(workers, 16), pin_memory=workers > 0)
    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
    bar = tqdm(
        desc=plan.name, total=1, bar_format=layout, disable=not accelerator.is_main_process, mininterval=2, miniters=0
    )
    history, saved_at, ticked = list[Tensor](), position.seconds, None
    for (raw, seed), terminated in _until_terminated(batches):
        torch.manual_seed(seed)
        rate = learning_rate(position.step, plan.progress(position), recipe.decay_share)
        if plan.name == "generator":
            rate *= recipe.step_decay ** (position.step // DECAY_STEPS)
        else:
            stage.contested = position.step >= CONTEST_START
        for optimizer, full in zip(optimizers, rates):
            optimizer.param_groups[0]["lr"].fill_(rate * full)
        terms, pictures = run_step(raw.to(device))
        history.append(torch.stack(list(terms.values())))

        now = time.monotonic()
        lasted = now - (ticked or now)  # the first step's warm-up is free
        spent, late = _agree(accelerator, lasted, terminated or now > deadline)
        position.step, position.seconds, ticked = position.step + 1, position.seconds + spent, now
        finished = plan.progress(position) >= 1
        saving = finished or late or position.seconds - saved_at > SAVE_SECONDS
        if saving or position.step % LOG_STEPS == 0:
            means = dict(zip(terms, accelerator.reduce(torch.stack(history).mean(0), "mean").tolist()))
            _check_finite(means, plan.name, position.step)
            accelerator.log({f"{plan.name}/{name}": mean for name, mean in means.items()}, position.step)
            bar.set_postfix({"step": str(position.step)} | {k: f"{mean:.3f}" for k, mean in means.items()}, False)
            history.clear()
        bar.update(min(plan.progress(position), 1) - bar.n)
        if saving:
            saved_at = position.seconds
            if accelerator.is_main_process:
                save_checkpoint(checkpoint, stage, optimizers, position)
                _save_sheet(pictures, out / "samples" / f"{plan.name}-{position.step:07}.png")
        if finished or late:
            break
    bar.close()
    return finished


def _until_terminated[Item](items: Iterable[Item]) -> Iterator[tuple[Item, bool]]:
    """Each item, and whether SIGTERM has come, as it does before a lent machine is taken back."""
    came, running = list[int](), iter(items)  # data workers start first, and so keep their own handlers
    if current_thread() is not main_thread():
        yield from ((item, False) for item in running)
    earlier = signal.signal(signal.SIGTERM, lambda number, _: came.append(number))
    try:
        yield from ((item, bool(came)) for item in running)
    finally:
        signal.signal(signal.SIGTERM, earlier)


def learning_rate(step: int, progress: float, decay_share: float) -> float:
    """The share of the full rate: a short warm-up, then flat, then falling linearly over the last `decay_share`."""
    return min(1, max((step + 1) / 200, progress / 0.05), (1 - progress) / decay_share) if decay_share else 1


def _optimizers(stage: Stage, lr: float, recipe: Recipe, discriminator_lr: float) -> list[Optimizer]:
    """The discriminator gets its own if it has a rate of its own."""
    parts: list[tuple[nn.Module, float]] = [(stage, lr)]
    if discriminator_lr and stage.discriminator is not None:
        rest = nn.ModuleList(part for part in stage.children() if part is not stage.discriminator)
        parts = [(rest, lr), (stage.discriminator, discriminator_lr)]
    if recipe.optimizer == "muon":
        return [one for part, rate in parts for one in muon_and_adam(part, lr=rate, weight_decay=recipe.weight_decay)]
    return [
        torch.optim.Adam([p for p in part.parameters() if p.requires_grad], rate, betas=(0.0, 0.9))
        for part, rate in parts
    ]


def _agree(accelerator: Accelerator, *clock: float) -> list[float]:
    """Every process must read the same clock, or they would stop at different steps."""
    if accelerator.num_processes == 1:
        return list(clock)
    return accelerator.reduce(torch.tensor(clock, device=accelerator.device), "mean").tolist()


def _check_finite(means: dict[str, float], stage: str, step: int) -> None:
    if broken := [name for name, mean in means.items() if not math.isfinite(mean)]:
        raise TrainingError(
            f"Training the {stage} gave NaN or infinity in {', '.join(broken)} by step {step}. "
            "The last checkpoint is from before that. Lower the learning rate and run again."
        )


def _save_sheet(pictures: tuple[Tensor, ...], path: Path) -> None:
    """One column for each of up to 16 glyphs, and one row for each kind of picture."""
    shown = torch.stack(pictures)[:, :: max(1, len(pictures[0]) // 16), 0][:, :16]
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(rearrange(255 - 255 * shown.clamp(0, 1), "k b h w -> (k h) (b w)").byte().cpu().numpy()).save(path)
