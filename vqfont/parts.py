"""Describe a tree of modules as JSON and build it again, without pickles or class paths."""

import functools
import inspect
import json
from typing import Any

from torch import nn

from vqfont.errors import ModelError

_STARRED = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
_PARTS: dict[str, type[nn.Module]] = {}


def register_part[Part: type[nn.Module]](cls: Part) -> Part:
    """Let a module be saved as part of a model, under its class name.

    Its constructor may take JSON values and other registered parts. It must keep each part that
    it is given in the attribute of the same name.
    """
    known = _PARTS.setdefault(cls.__name__, cls)
    if (known.__module__, known.__qualname__) != (cls.__module__, cls.__qualname__):
        raise ValueError(f"a part named {cls.__name__} is already registered by {known.__module__}; rename yours")
    construct, signature = cls.__init__, inspect.signature(cls.__init__)

    @functools.wraps(construct)
    def construct_and_record(self: nn.Module, *args: Any, **kwargs: Any) -> None:
        construct(self, *args, **kwargs)
        bound = signature.bind(self, *args, **kwargs)
        bound.apply_defaults()
        kinds = {name: parameter.kind for name, parameter in signature.parameters.items()}
        given = [(name, value) for name, value in list(bound.arguments.items())[1:] if kinds[name] not in _STARRED]
        for name, value in bound.arguments.items():
            if kinds[name] is inspect.Parameter.VAR_KEYWORD:
                given += value.items()
            elif kinds[name] is inspect.Parameter.VAR_POSITIONAL and value:
                given.append((f"*{name}", value))  # `describe` refuses this
        vars(self)["_arguments"] = {name: None if isinstance(value, nn.Module) else value for name, value in given}

    cls.__init__ = construct_and_record  # type: ignore[method-assign]
    _PARTS[cls.__name__] = cls
    return cls


def describe(module: nn.Module) -> dict[str, Any]:
    """Return the JSON description from which `build` makes this very architecture, or say why there is none."""
    description = _describe(module)
    try:
        description = json.loads(json.dumps(description))
    except TypeError as error:
        raise ModelError(f"A part can't be saved, because its arguments are not plain values: {error}.") from error
    wanted, rebuilt = _outline(module), _outline(build(description))
    for name in sorted(wanted.keys() | rebuilt.keys()):
        if wanted.get(name) != rebuilt.get(name):
            raise ModelError(
                f"The model can't be saved: {name} was changed after its part was built, and would not come back. "
                "Build it in the constructor of a class of your own, marked with @vqfont.parts.register_part."
            )
    return description


def build(description: dict[str, Any]) -> nn.Module:
    """Build a described module, with fresh weights. Only registered parts are ever constructed."""
    kind = description["type"]
    if kind not in _PARTS:
        raise ModelError(f"The model uses a part named {kind}. Import the code that registers it, then load again.")
    parts = {name: build(part) for name, part in description["parts"].items()}
    arguments = dict(description["arguments"])
    for name, parameter in inspect.signature(_PARTS[kind].__init__).parameters.items():
        if parameter.kind in _STARRED and isinstance(arguments.get(name), dict | list):  # as format 1 first stored them
            arguments |= dict(arguments.pop(name))
    return _PARTS[kind](**arguments, **parts)


def _describe(module: nn.Module) -> dict[str, Any]:
    kind = type(module).__name__
    if _PARTS.get(kind) is not type(module):
        raise ModelError(f"The part {kind} can't be saved. Mark its class with @vqfont.parts.register_part.")
    arguments, children = vars(module)["_arguments"], dict(module.named_children())
    if starred := [name for name in arguments if name.startswith("*")]:
        raise ModelError(f"The part {kind} can't be saved, since it was given {starred[0]}. Name its arguments.")
    parts = {name: children[name] for name, value in arguments.items() if value is None and name in children}
    return {
        "type": kind,
        "arguments": {name: _current(module, name, value) for name, value in arguments.items() if name not in parts},
        "parts": {name: _describe(part) for name, part in parts.items()},
    }


def _current(module: nn.Module, name: str, given: object) -> object:
    """A number or flag that the module keeps under its argument's name may have been set since."""
    now = getattr(module, name, given)
    return now if isinstance(given, int | float) and isinstance(now, int | float) else given


def _outline(module: nn.Module) -> dict[str, object]:
    kinds = {
        name: (type(child).__name__, child.extra_repr(), _settings(child)) for name, child in module.named_modules()
    }
    return {**kinds, **{name: tensor.shape for name, tensor in module.state_dict().items()}}


def _settings(module: nn.Module) -> dict[str, object]:
    """The plain settings of one of our own blocks. Other libraries keep running state in such attributes."""
    settings = vars(module).items() if type(module).__module__.startswith("vqfont.") else ()
    return {k: v for k, v in settings if isinstance(v, int | float | str) and k not in ("training", "frozen")}
