"""Warp operations, atomics, calls and copies, as nvcc compiles them."""

import numpy as np
import pytest
import qview
from peers import HERE, aligned, assert_same, nvcc

EVIDENCE = "nvcc"


@pytest.fixture(scope="module")
def ptx():
    return nvcc((HERE / "cooperation.cu").read_text(), "-lineinfo")


def integers(shape):
    return aligned(np.random.default_rng(0).integers(-999, 999, shape, np.int32))


def test_warp_operations(ptx, run):
    x, out = integers(64), np.zeros((11, 64), np.int32)
    run(ptx, "warpOperations", [x, out], block=64)
    t = np.arange(64)
    warp = x.reshape(2, 32).repeat(32, axis=0)
    expected = [
        x[np.where(t % 8 >= 3, t - 3, t)],
        x[np.where(t % 16 < 11, t + 5, t)],
        x[t ^ 9],
        x[t // 4 * 4 + 3 * t % 4],
        (warp & 1) @ 2 ** t[:32],
        np.where(t < 32, 3, 0),
        (warp & 3 == x[:, None] & 3) @ 2 ** t[:32],
        warp.min(axis=1),
        np.full(64, (x > 0).sum() + 100),
        x.reshape(8, 8).cumsum(axis=1).ravel(),
        (warp * (warp & 1)).sum(axis=1) * (x & 1),
    ]
    assert_same(out, expected)


def test_cub(ptx, run):
    keys, sums = integers(512), np.zeros(512, np.int32)
    ordered = np.sort(keys)
    run(ptx, "sortAndScan", [keys, sums], block=128)
    assert_same(keys, ordered)
    assert_same(sums, ordered.cumsum())


def test_atomics(ptx, run):
    x, ints, halves = integers(6 * 96), np.zeros(13, np.int32), np.zeros(2, np.float16)
    wide, single, twice = np.zeros(1, np.int64), np.zeros(1, np.float32), np.zeros(1)
    run(ptx, "atomics", [x, ints, wide, single, twice, halves], grid=6, block=96)
    folds = [x.min(), x.max(), np.bitwise_xor.reduce(x), x.size % 100, x.sum()]
    assert_same(ints, [*np.bincount(x & 7), *folds])
    assert wide >> 20 == single == twice == x.sum()
    assert_same(halves, [(x & 1).sum(), x.size])


def test_locks(ptx, run):
    partial, finished, total = np.zeros(5, np.int32), np.zeros(1, np.uint32), np.zeros(1, np.int32)
    run(ptx, "locksAndLastBlock", [partial, finished, total], grid=5, block=48)
    assert total == np.add.outer(np.arange(5), np.arange(48)).sum()


def test_calls_and_local_memory(ptx, run):
    out = np.zeros((50, 3), np.int64)
    run(ptx, "callsAndLocals", [out, 3], block=50)
    for t in range(50):
        orbit = [t + 3]
        while orbit[-1] != 1:
            orbit.append(3 * orbit[-1] + 1 if orbit[-1] % 2 else orbit[-1] // 2)
        hits = sum(x % 16 == t % 16 for x in orbit[:-1])
        assert out[t].tolist() == [max(orbit), len(orbit) - 1, hits * [3, -5, 7, 11][t % 4]]


def test_a_failed_assertion_names_its_source(ptx):
    with pytest.raises(qview.SimulationError, match="assertion failed: first > 0") as caught:
        qview.simulate(ptx, "callsAndLocals", [np.zeros((32, 3), np.int64), 0])
    lines = (HERE / "cooperation.cu").read_text().splitlines()
    assert "assert(first" in lines[caught.value.report.source_line - 1]


@pytest.mark.parametrize("name", ["asyncPipeline", "bulkCopies"])
def test_copies(ptx, name, run):
    x, out = integers((5, 512)), aligned(np.zeros(128, np.int32))
    run(ptx, name, [x, out, 5], block=128)
    assert_same(out, x.sum(axis=0)[::-1][:128])
