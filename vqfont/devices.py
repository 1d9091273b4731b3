"""Where, and in what precision, to run."""

import ctypes
import platform

import torch

from vqfont.errors import InputError


def choose_device(device: str | torch.device | None = None) -> torch.device:
    """The device asked for, or else a CUDA GPU if there is one."""
    try:
        chosen = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        torch.empty(1, device=chosen)
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"The device {device} can't be used here. Choose cpu, or leave the choice out.") from error
    return chosen


def fastest_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies it natively, and otherwise float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and _cpu_has("avx512_bf16")
    return torch.bfloat16 if native else torch.float32


def painting_dtype(device: torch.device, dtype: torch.dtype | None = None) -> torch.dtype:
    """The type asked for, or else `fastest_dtype`, with int8 in place of float32 where that runs."""
    int8 = device.type == "cpu" and torch.backends.mkldnn.is_available() and _cpu_has("avx2")
    if dtype == torch.int8 and not int8:
        raise InputError(f"int8 needs an x86 CPU with AVX2, which {device} is not. Leave the choice of type out.")
    fastest = fastest_dtype(device)
    return dtype or (torch.int8 if int8 and fastest == torch.float32 else fastest)


def _cpu_has(instructions: str) -> bool:
    return bool(torch.cpu.get_capabilities().get(instructions))


def autocast(device: torch.device, dtype: torch.dtype) -> torch.autocast:
    """Run matrix products in `dtype`. Weights, flows and pictures stay in float32. int8 is for `in_int8` to do."""
    mixed = dtype not in (torch.float32, torch.int8)
    return torch.autocast(device.type, dtype if mixed else None, enabled=mixed)


def keep_freed_memory() -> None:
    """Have glibc reuse large blocks. It otherwise maps each big tensor afresh, which slows the network on a CPU.

    All threads share the blocks, or each would keep its own. It holds for the whole process, so only
    the command calls it.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold, most_arenas = -1, -3, -8
        for option, value in (trim_threshold, 1 << 30), (mmap_threshold, 1 << 30), (most_arenas, 1):
            ctypes.CDLL(None).mallopt(option, value)
