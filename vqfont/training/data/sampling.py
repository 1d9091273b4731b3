"""The settings that decide what a run trains on. docs/training.md explains each."""

from dataclasses import dataclass, field

from vqfont.training.data.splits import UNSEEN


@dataclass(frozen=True)
class Sampling:
    seed: int = 0
    content: str = ""
    exclude: str = UNSEEN
    glyphs_per_face: int = 3200
    face_weights: dict[str, float] = field(default_factory=dict)
    episodes: int = 2
    episode_size: int = 16
    made_up: float = 0.85
    few: float = 0.15
    scanned: float = 0.0
    other_content: float = 0.06
    untrusted: float = 0.12
    trusted: float = 0.5
