"""The settings of a training run."""

import difflib
import math
import tomllib
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from vqfont.errors import InputError
from vqfont.training.data.sampling import Sampling


@dataclass(frozen=True)
class Recipe(Sampling):
    """The defaults train `base` on a CPU. docs/training.md explains each setting."""

    preset: str = "base"
    model: dict[str, Any] = field(default_factory=dict)
    minutes: float = 60.0
    steps: int = 0
    tokenizer_share: float = 0.1

    optimizer: str = "muon"
    tokenizer_lr: float = 3e-3
    lr: float = 1.5e-3
    weight_decay: float = 0.08
    decay_share: float = 0.7
    discriminator_lr: float = 0.0
    step_decay: float = 1.0
    as_authors: bool = False
    tuned_decoder_layers: int = -1
    tokenizer_losses: dict[str, float] = field(default_factory=lambda: {"l1": 1.0, "ink": 1.0, "commitment": 0.1})
    losses: dict[str, float] = field(
        default_factory=lambda: {
            "index": 0.03,
            "ink": 1.0,
            "lpips": 5.0,
            "texture": 0.4,
            "flow": 0.4,
            "registration": 1.0,
            "bending": 0.025,
        }
    )
    vgg_stages: int = 2
    vgg_weights: str = ""
    compile: bool = False
    replay: bool = False


_PAPER: dict[str, Any] = {
    "made_up": 0.0,
    "few": 0.0,
    "tokenizer_share": 0.4,
    "optimizer": "adam",
    "tokenizer_lr": 4e-5,
    "lr": 2e-4,
    "steps": 500_000,
    "discriminator_lr": 8e-4,
    "step_decay": 0.95,
    "as_authors": True,
    "decay_share": 0.0,
    "tuned_decoder_layers": 4,
    "tokenizer_losses": {"l1": 1.0, "perceptual": 1.0, "adversarial": 0.8, "codebook": 1.0, "commitment": 0.5},
    "losses": {"index": 2.0, "self_index": 1.0, "l1": 2.0, "adversarial": 0.002, "perceptual": 1.0},
    "vgg_stages": 5,
}
_TINY: dict[str, Any] = {"episodes": 1, "episode_size": 8, "losses": Recipe().losses | {"lpips": 0.0, "texture": 0.0}}
_PICTURE_TERMS = ("l1", "ink", "perceptual", "ocr", "adversarial")
_TERMS = {
    "tokenizer_losses": (*_PICTURE_TERMS, "codebook", "commitment"),
    "losses": (*_PICTURE_TERMS, "index", "self_index", "lpips", "texture", "flow", "registration", "bending"),
}
_SHARES = "made_up", "few", "scanned", "other_content", "untrusted", "trusted"
_RANGES = dict.fromkeys((*_SHARES, "tokenizer_share", "decay_share", "step_decay"), (0, 1)) | {
    "episodes": (1, 1024),
    "episode_size": (2, 1024),
    "glyphs_per_face": (4, 100_000),
    "vgg_stages": (1, 5),
    "tuned_decoder_layers": (-1, 100),
}


def make_recipe(config: Path | None = None, **settings: Any) -> Recipe:
    """The preset's recipe, changed by a TOML file and then by `settings`. Tables of losses are merged."""
    settings = (_read(config) if config else {}) | {
        name: value for name, value in settings.items() if value is not None
    }
    names = [f.name for f in fields(Recipe)]
    for name, value in settings.items():
        _check_name(name, names)
        _check_value(name, value, getattr(Recipe(), name))
    recipe = Recipe(**{"paper": _PAPER, "tiny": _TINY}.get(settings.get("preset", ""), {}))
    for name, value in settings.get("face_weights", {}).items():
        _check_value(name, value, 0.0)
    for table, terms in _TERMS.items():
        for name, value in settings.get(table, {}).items():
            _check_name(name, list(terms))
            _check_value(name, value, 0.0)
        settings[table] = getattr(recipe, table) | settings.get(table, {})
    if "minutes" in settings:
        settings.setdefault("steps", 0)
    recipe = replace(recipe, **settings)
    _check_name(recipe.optimizer, ["muon", "adam"])
    _check_name(recipe.preset, ["base", "paper", "tiny"])
    return recipe


def _read(config: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(config.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Can't read {config}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{config} is not UTF-8 text, as TOML must be. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{config} is not valid TOML: {error}. Correct that line.") from None


def _check_name(name: str, known: list[str]) -> None:
    if name not in known:
        close = difflib.get_close_matches(name.lower(), known, 1)
        raise InputError(f"Training has no setting {name!r}. Use {' or '.join(close or known)}.")


def _check_value(name: str, value: Any, default: Any) -> None:
    if type(value) is not type(default) and (type(value), type(default)) != (int, float):
        raise InputError(f"The setting {name} must be of type {type(default).__name__}, not {value!r}. Correct it.")
    low, high = _RANGES.get(name, (0, math.inf))
    if type(value) in (int, float) and not (low <= value <= high and math.isfinite(value)):
        raise InputError(f"The setting {name} must be from {low} to {high}, not {value}. Correct it.")
