"""Two gloo processes share a checkpoint's layers, and give the unsharded result."""

import ctypes
import datetime
import mmap

import numpy as np
import pytest
import qview
import qview.torch as qt
import torch
import torch.distributed as dist

#: Half of a row of `down` covers at least one whole page, wherever it starts.
FEATURES, HIDDEN = 32, 8 * mmap.PAGESIZE


def forbid(share):
    """Makes the whole pages in each row unreadable, so that touching one ends the process."""
    forbidden = 0
    for row in share:
        start = -(-row.ctypes.data // mmap.PAGESIZE) * mmap.PAGESIZE
        size = (row.ctypes.data + row.nbytes - start) // mmap.PAGESIZE * mmap.PAGESIZE
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(start), ctypes.c_size_t(size), 0) == 0
        forbidden += size
    assert forbidden >= share.nbytes / 2


def work(rank, folder):
    dist.init_process_group(
        "gloo", f"file://{folder}/meeting", datetime.timedelta(seconds=120), 2, rank
    )
    tensors = qview.load(folder / "model.safetensors")
    forbid(tensors["up"].values.reshape(2, -1)[1 - rank, None])
    forbid(tensors["down"].values.reshape(FEATURES, 2, -1)[:, 1 - rank])
    up = qt.ColumnParallelLinear(tensors["up"], tensors["up_bias"])
    down = qt.RowParallelLinear(tensors["down"], tensors["down_bias"])
    for layer, whole in (up, tensors["up"]), (down, tensors["down"]):
        assert sum(b.untyped_storage().nbytes() for b in layer.buffers()) == whole.nbytes // 2

    x = torch.tensor(tensors["x"], requires_grad=True)
    with qview.simulating(hazards=False):
        hidden = up(x)
        y = down(hidden)
        y.sum().backward()
        assert torch.equal(torch.compile(down, fullgraph=True, backend="aot_eager")(hidden), y)
    torch.save((hidden.detach(), y.detach(), x.grad), folder / f"{rank}.pt")

    with pytest.raises(qview.ArgumentError, match=r"start at 16 .* block of 32"):
        qt.RowParallelLinear(tensors["up"])
    dist.destroy_process_group()


def test_a_column_and_a_row_parallel_layer(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    random = np.random.default_rng(0)
    # On small integers every sum is exact, in whatever order the ranks make it.
    shapes = {"x": (3, FEATURES), "up": (HIDDEN, FEATURES), "down": (FEATURES, HIDDEN)}
    shapes |= {"up_bias": HIDDEN, "down_bias": FEATURES}
    arrays = {name: random.integers(-2, 3, s).astype(np.float32) for name, s in shapes.items()}
    arrays["up"] *= 2 ** random.integers(0, 2, (HIDDEN, 1))
    arrays["down"] *= np.repeat(2 ** random.integers(0, 2, (FEATURES, HIDDEN // 32)), 32, 1)
    weights = {name: qview.quantize(arrays[name], "mxfp4") for name in ("up", "down")}
    qview.save(tmp_path / "model.safetensors", arrays | weights)

    torch.multiprocessing.spawn(work, (tmp_path,), 2)

    hidden = arrays["x"] @ arrays["up"].T + arrays["up_bias"]
    y = hidden @ arrays["down"].T + arrays["down_bias"]
    gradient = np.ones_like(y) @ arrays["down"] @ arrays["up"]
    for rank, share in enumerate(np.split(hidden, 2, 1)):
        results = torch.load(tmp_path / f"{rank}.pt")
        for found, expected in zip(results, (share, y, gradient), strict=True):
            np.testing.assert_array_equal(found.numpy(), expected)
