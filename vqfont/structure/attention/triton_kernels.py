"""Triton kernels for structure attention. `triton_op` launches them.

The attention kernels follow FlashAttention-2 (Dao, 2023): tiles, an online softmax, and scores recomputed going back.
A tile's region bias is one more narrow product, of the queries' one-hot regions with the keys' rows of the table,
because tensor cores have time to spare at these head sizes and a lookup for each score would not.

The first grid axis counts (batch, head) pairs. A matrix comes with its strides over batch, head and token,
counted in eights if its width is a multiple of 8: that shows the compiler that it may load 16 bytes at a time.
D and E are the sizes of keys and values. R and S are the numbers of query and key regions, rounded up to powers of two.
"""

# mypy: disable-error-code="no-untyped-def"
# Triton reads annotations as the kernel's signature, so only compile-time constants carry one.

import triton
import triton.language as tl

LOG2_E = tl.constexpr(1.4426950408889634)

# Lengths change from call to call, and must not cause another compilation.
kernel = triton.jit(do_not_specialize=["heads", "n", "m", "query_bound", "key_bound"])


@triton.jit
def _dot(a, b, total=None):
    """Three TF32 products give float32 its full precision on tensor cores. Half types ignore the setting."""
    return tl.dot(a, b, total, input_precision="tf32x3")


@triton.jit
def _addresses(x, strides, heads, tokens, WIDTH: tl.constexpr, PADDED: tl.constexpr):
    pair = tl.program_id(0).to(tl.int64)
    channels = tl.arange(0, PADDED)[None, :]
    starts = pair // heads * strides[0] + pair % heads * strides[1] + tokens.to(tl.int64)[:, None] * strides[2]
    if WIDTH % 8 == 0:
        starts *= 8
    return x + (starts + channels), channels < WIDTH


@triton.jit
def _load(x, strides, heads, tokens, wanted, WIDTH: tl.constexpr, PADDED: tl.constexpr):
    addresses, inside = _addresses(x, strides, heads, tokens, WIDTH, PADDED)
    return tl.load(addresses, mask=wanted[:, None] & inside, other=0.0)


@triton.jit
def _store(x, strides, heads, tokens, wanted, tile, WIDTH: tl.constexpr):
    addresses, inside = _addresses(x, strides, heads, tokens, WIDTH, tile.shape[1])
    tl.store(addresses, tile.to(x.dtype.element_ty), mask=wanted[:, None] & inside)


@triton.jit
def _own(x, length, positions):
    """Addresses in this pair's row of a contiguous (pairs length) array."""
    return x + tl.program_id(0).to(tl.int64) * length + positions


@triton.jit
def _own_rows(x, length, rows, WIDTH: tl.constexpr):
    """Addresses of rows in this pair's part of a contiguous (pairs length WIDTH) array."""
    return _own(x, length * WIDTH, rows[:, None] * WIDTH + tl.arange(0, WIDTH)[None, :])


@triton.jit
def _labels(regions, mask, heads, tokens, length):
    """The tokens' regions, and which tokens are real."""
    positions = (tl.program_id(0) // heads).to(tl.int64) * length + tokens
    real = tokens < length
    labels = tl.load(regions + positions, mask=real, other=0)
    if mask is not None:
        real = real & (tl.load(mask + positions, mask=real, other=0) != 0)
    return labels, real


@triton.jit
def _one_hot(labels, real, COUNT: tl.constexpr, dtype: tl.constexpr):
    members = (labels.to(tl.int32)[:, None] == tl.arange(0, COUNT)[None, :]) & real[:, None]
    return tl.where(members, 1.0, 0.0).to(dtype)


@triton.jit
def _key_bias(table, labels, real, R: tl.constexpr, S: tl.constexpr):
    """Each key's bias for every query region. Padded keys take the table's extra row, which shuts them out."""
    return tl.load(_own_rows(table, S + 1, tl.where(real, labels.to(tl.int32) & (S - 1), S), R))


@triton.jit
def _pool(
    x, strides, regions, mask, heads, length,
    WIDTH: tl.constexpr, PADDED: tl.constexpr, COUNT: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    """Each region's sum and size, and the extent of the real tokens' labels: more than the largest, or huge."""
    sums = tl.zeros((COUNT, PADDED), tl.float32)
    sizes = tl.zeros((COUNT,), tl.float32)
    extent = tl.zeros((BLOCK,), tl.int32)
    for start in range(0, length, BLOCK):
        tokens = start + tl.arange(0, BLOCK)
        labels, real = _labels(regions, mask, heads, tokens, length)
        members = _one_hot(labels, real, COUNT, x.dtype.element_ty)
        sums = _dot(tl.trans(members), _load(x, strides, heads, tokens, real, WIDTH, PADDED), sums)
        sizes += tl.sum(members.to(tl.float32), 0)
        reach = tl.where((labels >= 0) & (labels < COUNT), labels, COUNT).to(tl.int32) + 1
        extent = tl.maximum(extent, tl.where(real, reach, 0))
    return sums, tl.maximum(sizes, 1.0), tl.max(extent, 0)


@triton.jit
def _add_to_members(x, strides, regions, mask, heads, length, rows, WIDTH: tl.constexpr, BLOCK: tl.constexpr):
    """Add to each real token its region's row."""
    rows = rows.to(x.dtype.element_ty)
    for start in range(0, length, BLOCK):
        tokens = start + tl.arange(0, BLOCK)
        labels, real = _labels(regions, mask, heads, tokens, length)
        tile = _load(x, strides, heads, tokens, real, WIDTH, rows.shape[1]).to(tl.float32)
        tile += _dot(_one_hot(labels, real, rows.shape[0], rows.dtype), rows)
        _store(x, strides, heads, tokens, real, tile, WIDTH)


@kernel
def table_forward(
    q, q_strides, k, k_strides, table, means, sizes, query_bound, key_bound, padding_bias,
    query_regions, key_regions, key_mask, heads, n, m,
    D: tl.constexpr, D_PAD: tl.constexpr, R: tl.constexpr, S: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    """Eq. 8 before scaling, as (S + 1, R). The regions' means and sizes are kept for the backward pass."""
    q_sums, q_sizes, q_extent = _pool(q, q_strides, query_regions, None, heads, n, D, D_PAD, R, BLOCK)
    k_sums, k_sizes, k_extent = _pool(k, k_strides, key_regions, key_mask, heads, m, D, D_PAD, S, BLOCK)
    q_means, k_means = q_sums / q_sizes[:, None], k_sums / k_sizes[:, None]
    r, s = tl.arange(0, R), tl.arange(0, S)
    bias = _dot(k_means, tl.trans(q_means))
    bias += tl.where((q_extent > query_bound) | (k_extent > key_bound), float("nan"), 0.0)
    tl.store(_own_rows(table, S + 1, s, R), bias.to(table.dtype.element_ty))
    tl.store(
        _own(table, (S + 1) * R, S * R + r), (tl.zeros((R,), tl.float32) + padding_bias).to(table.dtype.element_ty)
    )
    tl.store(_own_rows(means, R + S, r, D_PAD), q_means)
    tl.store(_own_rows(means, R + S, R + s, D_PAD), k_means)
    tl.store(_own(sizes, R + S, r), q_sizes)
    tl.store(_own(sizes, R + S, R + s), k_sizes)


@kernel
def table_backward(
    dq, dq_strides, dk, dk_strides, dbias, dbias_strides, means, sizes,
    query_regions, key_regions, key_mask, heads, n, m,
    D: tl.constexpr, D_PAD: tl.constexpr, R: tl.constexpr, S: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    """Add to dq and dk what reaches them through the regions' means."""
    dtable, _, _ = _pool(dbias, dbias_strides, key_regions, key_mask, heads, m, R, R, S, BLOCK)
    r, s = tl.arange(0, R), tl.arange(0, S)
    q_rows = _dot(tl.trans(dtable), tl.load(_own_rows(means, R + S, R + s, D_PAD)))
    k_rows = _dot(dtable, tl.load(_own_rows(means, R + S, r, D_PAD)))
    q_rows /= tl.load(_own(sizes, R + S, r))[:, None]
    k_rows /= tl.load(_own(sizes, R + S, R + s))[:, None]
    _add_to_members(dq, dq_strides, query_regions, None, heads, n, q_rows, D, BLOCK)
    _add_to_members(dk, dk_strides, key_regions, key_mask, heads, m, k_rows, D, BLOCK)


@kernel
def attention_forward(
    q, q_strides, k, k_strides, table, means, sizes, query_bound, key_bound, padding_bias,
    v, v_strides, out, out_strides, log_totals, scale,
    query_regions, key_regions, key_mask, heads, n, m,
    D: tl.constexpr, D_PAD: tl.constexpr, R: tl.constexpr, S: tl.constexpr,
    E: tl.constexpr, E_PAD: tl.constexpr, QUERIES: tl.constexpr, KEYS: tl.constexpr, POOL: tl.constexpr,
):  # fmt: skip
    """Eq. 10 for one tile of queries, and the base-2 logarithm of each softmax's denominator.

    With `POOL`, every tile first builds the table itself. The tiles of a pair store the same bits, so they may race.
    """
    if POOL:
        table_forward(
            q, q_strides, k, k_strides, table, means, sizes, query_bound, key_bound, padding_bias,
            query_regions, key_regions, key_mask, heads, n, m, D, D_PAD, R, S, KEYS,
        )  # fmt: skip
        tl.debug_barrier()  # a thread gathers rows that others stored
    rows = tl.program_id(1) * QUERIES + tl.arange(0, QUERIES)
    q_labels, q_real = _labels(query_regions, None, heads, rows, n)
    q_tile = _load(q, q_strides, heads, rows, q_real, D, D_PAD)
    members = _one_hot(q_labels, q_real, R, q_tile.dtype)
    peak = tl.full((QUERIES,), float("-inf"), tl.float32)
    total = tl.zeros((QUERIES,), tl.float32)
    result = tl.zeros((QUERIES, E_PAD), tl.float32)
    to_log2 = scale * LOG2_E
    for start in range(0, m, KEYS):
        columns = start + tl.arange(0, KEYS)
        k_labels, k_real = _labels(key_regions, key_mask, heads, columns, m)
        k_tile = _load(k, k_strides, heads, columns, k_real, D, D_PAD)
        v_tile = _load(v, v_strides, heads, columns, k_real, E, E_PAD)
        bias = _key_bias(table, k_labels, k_real, R, S)
        scores = _dot(members, tl.trans(bias), _dot(q_tile, tl.trans(k_tile)))
        new_peak = tl.maximum(peak, tl.max(scores, 1) * to_log2)
        weights = tl.exp2(scores * to_log2 - new_peak[:, None])
        decay = tl.exp2(peak - new_peak)
        total = total * decay + tl.sum(weights, 1)
        result = _dot(weights.to(v_tile.dtype), v_tile, result * decay[:, None])
        peak = new_peak
    _store(out, out_strides, heads, rows, q_real, result / total[:, None], E)
    tl.store(_own(log_totals, n, rows), peak + tl.log2(total), mask=q_real)


@triton.jit
def _deltas(out, out_strides, dout_tile, heads, rows, real, E: tl.constexpr):
    """out·dout for each query."""
    out_tile = _load(out, out_strides, heads, rows, real, E, dout_tile.shape[1])
    return tl.sum(out_tile.to(tl.float32) * dout_tile.to(tl.float32), 1)


@triton.jit
def _query_backward(
    q, q_strides, k, k_strides, v, v_strides, table, out, out_strides, dout, dout_strides, log_totals, scale,
    tile, dq, dq_strides,
    query_regions, key_regions, key_mask, heads, n, m,
    D: tl.constexpr, D_PAD: tl.constexpr, R: tl.constexpr, S: tl.constexpr,
    E: tl.constexpr, E_PAD: tl.constexpr, QUERIES: tl.constexpr, KEYS: tl.constexpr,
):  # fmt: skip
    """dq for one tile of queries, with the table held fixed."""
    rows = tile * QUERIES + tl.arange(0, QUERIES)
    q_labels, q_real = _labels(query_regions, None, heads, rows, n)
    dout_tile = _load(dout, dout_strides, heads, rows, q_real, E, E_PAD)
    delta = _deltas(out, out_strides, dout_tile, heads, rows, q_real, E)
    log_total = tl.load(_own(log_totals, n, rows), mask=q_real, other=0.0)
    q_tile = _load(q, q_strides, heads, rows, q_real, D, D_PAD)
    members = _one_hot(q_labels, q_real, R, q_tile.dtype)
    dq_tile = tl.zeros((QUERIES, D_PAD), tl.float32)
    for start in range(0, m, KEYS):
        columns = start + tl.arange(0, KEYS)
        k_labels, k_real = _labels(key_regions, key_mask, heads, columns, m)
        k_tile = _load(k, k_strides, heads, columns, k_real, D, D_PAD)
        scores = _dot(members, tl.trans(_key_bias(table, k_labels, k_real, R, S)), _dot(q_tile, tl.trans(k_tile)))
        weights = tl.exp2(scores * (scale * LOG2_E) - log_total[:, None])
        dweights = _dot(dout_tile, tl.trans(_load(v, v_strides, heads, columns, k_real, E, E_PAD)))
        dq_tile = _dot((weights * (dweights - delta[:, None])).to(k_tile.dtype), k_tile, dq_tile)
    _store(dq, dq_strides, heads, rows, q_real, dq_tile * scale, D)


@triton.jit
def _key_backward(
    q, q_strides, k, k_strides, v, v_strides, table, out, out_strides, dout, dout_strides, log_totals, scale,
    tile, dk, dk_strides, dv, dv_strides, dbias, dbias_strides,
    query_regions, key_regions, key_mask, heads, n, m,
    D: tl.constexpr, D_PAD: tl.constexpr, R: tl.constexpr, S: tl.constexpr,
    E: tl.constexpr, E_PAD: tl.constexpr, QUERIES: tl.constexpr, KEYS: tl.constexpr,
):  # fmt: skip
    """dk and dv for one tile of keys, with the table held fixed, and the gradient of each key's row of it."""
    columns = tile * KEYS + tl.arange(0, KEYS)
    k_labels, k_real = _labels(key_regions, key_mask, heads, columns, m)
    bias = _key_bias(table, k_labels, k_real, R, S)
    v_tile = _load(v, v_strides, heads, columns, k_real, E, E_PAD)
    k_tile = _load(k, k_strides, heads, columns, k_real, D, D_PAD)
    dk_tile = tl.zeros((KEYS, D_PAD), tl.float32)
    dv_tile = tl.zeros((KEYS, E_PAD), tl.float32)
    dbias_tile = tl.zeros((KEYS, R), tl.float32)
    for start in range(0, n, QUERIES):
        rows = start + tl.arange(0, QUERIES)
        q_labels, q_real = _labels(query_regions, None, heads, rows, n)
        q_tile = _load(q, q_strides, heads, rows, q_real, D, D_PAD)
        dout_tile = _load(dout, dout_strides, heads, rows, q_real, E, E_PAD)
        members = _one_hot(q_labels, q_real, R, q_tile.dtype)
        scores = _dot(bias, tl.trans(members), _dot(k_tile, tl.trans(q_tile)))
        log_total = tl.load(_own(log_totals, n, rows), mask=q_real, other=0.0)
        delta = _deltas(out, out_strides, dout_tile, heads, rows, q_real, E)
        weights = tl.exp2(scores * (scale * LOG2_E) - log_total[None, :])
        dscores = (weights * (_dot(v_tile, tl.trans(dout_tile)) - delta[None, :])).to(q_tile.dtype)
        dv_tile = _dot(weights.to(dout_tile.dtype), dout_tile, dv_tile)
        dk_tile = _dot(dscores, q_tile, dk_tile)
        dbias_tile = _dot(dscores, members, dbias_tile)
    inside = columns < m
    _store(dk, dk_strides, heads, columns, inside, tl.where(k_real[:, None], dk_tile * scale, 0.0), D)
    _store(dv, dv_strides, heads, columns, inside, tl.where(k_real[:, None], dv_tile, 0.0), E)
    _store(dbias, dbias_strides, heads, columns, inside, dbias_tile * scale, R)


@kernel
def attention_backward(
    q, q_strides, k, k_strides, v, v_strides, table, out, out_strides, dout, dout_strides, log_totals, scale,
    dq, dq_strides, dk, dk_strides, dv, dv_strides, dbias, dbias_strides,
    query_regions, key_regions, key_mask, heads, n, m,
    D: tl.constexpr, D_PAD: tl.constexpr, R: tl.constexpr, S: tl.constexpr,
    E: tl.constexpr, E_PAD: tl.constexpr, QUERIES: tl.constexpr, KEYS: tl.constexpr,
):  # fmt: skip
    """The second grid axis counts the tiles of queries, and then those of keys."""
    tile, query_tiles = tl.program_id(1), tl.cdiv(n, QUERIES)
    if tile < query_tiles:
        _query_backward(
            q, q_strides, k, k_strides, v, v_strides, table, out, out_strides, dout, dout_strides, log_totals, scale,
            tile, dq, dq_strides,
            query_regions, key_regions, key_mask, heads, n, m, D, D_PAD, R, S, E, E_PAD, QUERIES, KEYS,
        )  # fmt: skip
    else:
        _key_backward(
            q, q_strides, k, k_strides, v, v_strides, table, out, out_strides, dout, dout_strides, log_totals, scale,
            tile - query_tiles, dk, dk_strides, dv, dv_strides, dbias, dbias_strides,
            query_regions, key_regions, key_mask, heads, n, m, D, D_PAD, R, S, E, E_PAD, QUERIES, KEYS,
        )  # fmt: skip
