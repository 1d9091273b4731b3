"""How long work reports on itself."""

from collections.abc import Callable

type Progress = Callable[[float, float], object]  # told (done, total). It may raise, to cancel
