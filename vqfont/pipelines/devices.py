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
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def autocast(device: torch.device, dtype: torch.dtype) -> torch.autocast:
    """Run matrix products in `dtype`. Weights, flows and pictures stay in float32."""
    mixed = dtype != torch.float32
    return torch.autocast(device.type, dtype if mixed else None, enabled=mixed)


def keep_freed_memory() -> None:
    """Have glibc reuse large blocks. It otherwise maps each big tensor afresh, which slows training on a CPU.

    This holds for the whole process, so only the command calls it.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        for option in (trim_threshold, mmap_threshold):
            ctypes.CDLL(None).mallopt(option, 1 << 30)
