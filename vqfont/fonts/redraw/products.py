"""Matrix products that stay on their own thread.

NumPy's BLAS shares a larger product among threads that then spin, on the very cores that are painting.
"""

import numpy as np

_MOST_TERMS = 1 << 18  # in a product that OpenBLAS does not share out


def product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(n, k) @ (k, m), a few rows at a time."""
    rows = max(1, _MOST_TERMS // b.size)
    if len(a) <= rows:
        return a @ b
    out, whole = np.empty((len(a), b.shape[1]), np.result_type(a, b)), len(a) - len(a) % rows
    np.matmul(a[:whole].reshape(-1, rows, len(b)), b, out=out[:whole].reshape(-1, rows, b.shape[1]))
    np.matmul(a[whole:], b, out=out[whole:])
    return out
