"""Compile every Triton kernel for a CUDA architecture, with no GPU: `build.py 90 bfloat16 [HEAD R S]`.

It makes a real call with a stand-in driver and no launch, so the kernels are specialised as they would be on the card.
It prints each kernel's name, target, bytes of machine code and bytes of shared memory.
"""

import sys
from types import SimpleNamespace

import torch
import triton
from triton.backends.compiler import GPUTarget

from vqfont.structure.attention import triton_op


def build(architecture, dtype, head=32, query_count=4, key_count=32):
    driver = SimpleNamespace(
        get_current_device=lambda: 0,
        get_current_stream=lambda device: 0,
        get_current_target=lambda: GPUTarget("cuda", architecture, 32),
    )
    triton.runtime.driver.set_active(driver)
    run = triton.JITFunction.run

    def compile_only(kernel, *args, warmup, **options):
        built = run(kernel, *args, warmup=True, **options)
        print(built.name, built.metadata.target.arch, len(built.asm["cubin"]), built.metadata.shared)

    triton.JITFunction.run = compile_only
    q, k = torch.zeros(2, 4, 256, head, dtype=dtype), torch.zeros(2, 4, 768, head, dtype=dtype)
    labels = torch.zeros(2, 768, dtype=torch.long)
    inputs = (q, k, k, labels[:, :256], labels, labels.bool())
    triton_op.backward(q, *inputs, *triton_op.forward(*inputs, query_count, key_count, 0.2), 0.2)


if __name__ == "__main__":
    build(int(sys.argv[1]), getattr(torch, sys.argv[2]), *map(int, sys.argv[3:]))
