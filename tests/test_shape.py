"""The shape of the source: imports run one way, folders stay small, and torch's private names stay in one file."""

import ast
import re
from collections import Counter, defaultdict
from graphlib import TopologicalSorter

import pytest

from tests.paths import ROOT

FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "vqfont").rglob("*.py")
}


def imports(module):
    """The package's own modules that `module` imports, those inside functions included."""
    for node in ast.walk(ast.parse(FILES[module].read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in FILES)
        elif isinstance(node, ast.ImportFrom) and node.module in FILES:
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in FILES else node.module for name in names)


def folder(module):
    """An `__init__` gathers its package's names, so it stands above the files beside it."""
    return FILES[module] if FILES[module].stem in ("__init__", "__main__") else FILES[module].parent


@pytest.mark.parametrize("unit", [str, folder, lambda module: ".".join(module.split(".")[:2])])
def test_imports_run_one_way(unit):
    graph = defaultdict(set)
    for module in FILES:
        graph[unit(module)] |= set(map(unit, imports(module))) - {unit(module)}
    assert len(list(TopologicalSorter(graph).static_order())) > 10  # a cycle raises, with its members


def test_no_folder_holds_over_14_python_files():
    tops = ("vqfont", "tests", "benchmarks", "recipes", "examples")
    assert max(Counter(path.parent for top in tops for path in (ROOT / top).rglob("*.py")).values()) <= 14


def test_private_torch_names_stay_in_one_file():
    private = re.compile(r"torch(\.\w+)*\._[a-zA-Z]|torch\.ops\b|\._(modules|parameters|buffers|\w+_hooks)\b")
    assert [name for name, path in FILES.items() if private.search(path.read_text("utf-8"))] == [
        "vqfont.torch_internals"
    ]
