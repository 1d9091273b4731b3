"""The exceptions that a user's input can cause. Wrong tensor shapes raise a plain ValueError."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

_FILTERS = threading.RLock()


class VQFontError(Exception):
    """Something the user can fix. The message is one line: what arrived, what is needed and what to do."""


class InputError(VQFontError):
    """References, characters, a font or an output path that can't be used."""


class ModelError(VQFontError):
    """A model that can't be found, loaded or saved."""


class TrainingError(VQFontError):
    """A training run that can't start or go on."""


@contextmanager
def quietly() -> Iterator[None]:
    """Ignore warnings for a while. Threads take turns, or one would restore the filters that another had set."""
    with _FILTERS, warnings.catch_warnings(action="ignore"):
        yield
