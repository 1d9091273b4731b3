"""The exceptions that a user's input can cause. Wrong tensor shapes raise a plain ValueError."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

_FILTERS = threading.RLock()


class Message(str):
    """Words for the user, in English and Simplified Chinese. As a string, they are what the command prints.

    `command` is what only the command adds: the option to give, or the words of a library or the system.
    """

    english: str
    chinese: str

    def __new__(cls, english: str, chinese: str = "", *, command: str = "") -> Self:
        self = super().__new__(cls, f"{english} {command}" if command else english)
        self.english, self.chinese = str(english), chinese or str(english)
        return self


def zh(words: str) -> str:
    """The Chinese of a `Message`. Any other text, such as a file's name, is the same in both languages."""
    return words.chinese if isinstance(words, Message) else words


class VQFontError(Exception):
    """Something the user can fix. The message is one line: what arrived, what is needed and what to do.

    It takes the arguments of `Message`. One that the app can show has its Chinese.
    """

    def __init__(self, english: str = "", chinese: str = "", *, command: str = "") -> None:
        self.message = Message(english, chinese, command=command)
        super().__init__(str(self.message))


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
