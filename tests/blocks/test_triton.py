import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from vqfont.structure import structure_attention
from vqfont.structure.attention import triton_op

pytestmark = pytest.mark.skipif(find_spec("triton") is None, reason="Triton is not installed")
KERNELS = Path(__file__).parent / "kernels"


def run(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_kernels_match_the_explicit_form():
    run("-m", "pytest", "-q", "--noconftest", "-p", "no:cacheprovider", KERNELS / "checks.py")


@pytest.mark.parametrize(("architecture", "dtype"), [("80", "float16"), ("90", "bfloat16")])
def test_kernels_compile(architecture, dtype):
    built = [line.split() for line in run(KERNELS / "build.py", architecture, dtype).splitlines()]
    assert len(built) == 3
    for _, target, code, shared in built:
        assert target == architecture
        assert int(code) > 0
        assert int(shared) <= 99 * 1024


@pytest.mark.parametrize(
    ("dtype", "size", "regions", "reason"),
    [(torch.float64, 8, 2, "float64"), (torch.float32, 200, 2, "channels"), (torch.float32, 8, 500, "regions")],
)
def test_says_what_it_cannot_take(dtype, size, regions, reason):
    x, labels = torch.zeros(1, 1, 4, size, dtype=dtype), torch.zeros(1, 4, dtype=torch.long)
    with pytest.raises(ValueError, match=reason):
        structure_attention(x, x, x, labels, labels, max_key_regions=regions, backend="triton")


@pytest.mark.parametrize(
    ("on_gpu", "dtype", "generation", "compiler", "chosen"),
    [
        (True, torch.bfloat16, 9, True, True),
        (True, torch.float16, 8, True, True),
        (True, torch.float16, 7, True, False),
        (True, torch.float32, 9, True, False),
        (True, torch.bfloat16, 9, False, False),
        (False, torch.bfloat16, 9, True, False),
    ],
)
def test_where_the_kernels_are_the_default(on_gpu, dtype, generation, compiler, chosen, monkeypatch):
    monkeypatch.setattr(triton_op, "_CAN_LAUNCH", compiler)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda device: SimpleNamespace(major=generation))
    assert triton_op.preferred(SimpleNamespace(is_cuda=on_gpu, dtype=dtype, device=0)) == chosen
