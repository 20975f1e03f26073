"""The Triton matmuls that the benchmarks set beside QView's give right results."""

import json

import numpy as np
import oracle
import pytest
from peers import aligned
from support import peer_matmul, triton_matmul
from support.peer_matmul import CASES, Peer

# Triton leaves out this fence, and its kernels work.
TOLERATED = "follows the cp.async write"


def random_weights(fmt, shape, random):
    """Every finite code, under scales that differ from block to block."""
    codes = np.arange(2**fmt.bits, dtype=np.uint8)
    codes = codes[np.isfinite(oracle.decode(codes, fmt.element))]
    blocks = fmt.scale_shape(shape)
    scales = (2 ** random.uniform(-9, -3, blocks)).astype(oracle.dtype_of(fmt.scale))
    return oracle.Tensor(
        fmt,
        random.choice(codes, shape),
        scales,
        global_scale=0.37 if fmt.global_op else None,
        zeros=random.choice(codes, blocks) if fmt.stores_zeros else None,
    )


def multiply(peer, x, w, splits):
    (m, k), n = x.shape, w.shape[0]
    out = aligned(np.full((m, n), np.nan, x.dtype))
    scratch = aligned(np.full(peer.scratch_bytes(m, n, k, splits), 0xFF, np.uint8))
    zeros = None if w.zeros is None else aligned(oracle.pack(w.zeros, w.format.bits))
    arrays = aligned(x), aligned(w.packed()), aligned(w.scales), zeros
    runs = peer_matmul.launch(
        peer, *arrays, w.global_scale, out, scratch, m=m, n=n, k=k, splits=splits
    )
    messages = [warning.message for run in runs for warning in run.warnings]
    assert [text for text in messages if TOLERATED not in text] == []
    return out


@pytest.mark.parametrize(
    ("case", "dtype", "m"),
    [
        ("MXFP4", "float16", 16),
        ("NVFP4", "bfloat16", 3),
        ("MXFP6", "bfloat16", 131),
        ("int4", "bfloat16", 7),
        ("uint4 with zeros", "float16", 17),
        ("FP8", "float16", 2),
    ],
)
def test_result_is_within_the_bound(case, dtype, m):
    schedule = triton_matmul.SMALL[CASES[case]] if m <= 16 else triton_matmul.LARGE
    built = triton_matmul.build(CASES[case], dtype, schedule)
    peer = Peer.from_json(json.loads(json.dumps(built.to_json())))
    assert peer == built
    assert peer.weights_per_iteration * peer.main.threads == peer.rows * peer.depth

    # Two tiles of rows, and enough iterations for the pipeline to reuse a stage.
    splits = 2 if peer.after else 1
    n, k = 2 * peer.rows, 5 * splits * peer.depth
    random = np.random.default_rng(0)
    w = random_weights(CASES[case], (n, k), random)
    x = random.standard_normal((m, k))
    # The bound is loose on a long sum, so the first token picks out single weights.
    x[0] = np.arange(k) == random.integers(k)
    x = x.astype(oracle.dtype_of(dtype))

    oracle.assert_product(multiply(peer, x, w, splits), x, w.dequantize("float32"))
