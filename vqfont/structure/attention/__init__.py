"""Structure attention: explicit, portable, and as Triton kernels."""
