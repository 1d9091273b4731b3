"""The exceptions that a user's input can cause. Wrong tensor shapes raise a plain ValueError."""


class VQFontError(Exception):
    """Something the user can fix. The message is one line: what arrived, what is needed and what to do."""


class InputError(VQFontError):
    """References, characters, a font or an output path that can't be used."""


class ModelError(VQFontError):
    """A model that can't be found, loaded or saved."""


class TrainingError(VQFontError):
    """A training run that can't start or go on."""
