"""Times `qview.linear` beside cuBLAS and the peers, on the same weights, with a cold L2 cache."""

import argparse
import functools
import json
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import oracle
import qview
import torch
from support import peer_matmul
from support.peer_matmul import CASES, Peer

from .log import Item, Log

#: Calls take turns on copies of the weights that together are several times any L2 cache.
ROTATED_BYTES = 256 << 20
WORKSPACE_BYTES = 32 << 20
CALLS, REPLAYS = 12, 7
GLOBAL_SCALE = 0.37
#: Multiplies `x` with one copy of the weights into `out`, or gives a result of its own.
Call = Callable[[torch.Tensor, torch.Tensor], object]


def measure(calls: Sequence[Callable[[], object]], on_gpu: bool) -> Item:
    """Through a CUDA graph, since the host takes longer than many of these kernels."""
    if not on_gpu:
        start = time.perf_counter()
        calls[0]()
        return {"status": "passed", "microseconds": (time.perf_counter() - start) * 1e6}
    count = len(calls) * -(-CALLS // len(calls))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for number in range(count):
            calls[number % len(calls)]()

    def replay() -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) * 1e3 / count

    times = [replay() for _ in range(1 + REPLAYS)][1:]
    median = statistics.median(times)
    return {"status": "passed", "microseconds": median, "spread": np.ptp(times) / median}


class Weights:
    """A square matrix of one format. Each `with_…` gives a call for each copy of it."""

    def __init__(self, case: str, side: int, device: str, peers: dict[str, Any]) -> None:
        self.format, self.side, self.device, self.peers = CASES[case], side, device, peers
        random, format = np.random.default_rng(0), self.format
        packed = random.integers(0, 256, (side, side * format.bits // 8), np.uint8)
        if format.bits == 8:
            # No NaN, and no sum beyond f16.
            packed &= 0xBF
        blocks = format.scale_shape((side, side))
        self.scales = oracle.round_to(2 ** random.uniform(-6, -3, blocks), format.scale)
        self.zeros = random.integers(0, 16, blocks, np.uint8) if format.stores_zeros else None
        self.global_scale = GLOBAL_SCALE if format.global_op else None
        self.arrays = [
            packed,
            self.scales.view(np.uint8) if self.scales.itemsize == 1 else self.scales,
            None if self.zeros is None else oracle.pack(self.zeros, format.bits),
        ]
        self.nbytes = sum(array.nbytes for array in self.arrays if array is not None)
        self.workspace = torch.empty(WORKSPACE_BYTES, dtype=torch.uint8, device=device)

    def _count_copies(self, nbytes: int) -> int:
        return 1 if self.device == "cpu" else -(-ROTATED_BYTES // nbytes)

    def _upload(self) -> Iterator[list[Any]]:
        for _ in range(self._count_copies(self.nbytes)):
            yield [a if a is None else torch.from_numpy(a).to(self.device) for a in self.arrays]

    def _tensors(self) -> Iterator[qview.QuantizedTensor]:
        format = self.format
        scheme = qview.Scheme(
            format.element, format.block, format.scale, global_op=format.global_op
        )
        for values, scales, zeros in self._upload():
            shape = (self.side, self.side)
            yield qview.QuantizedTensor(
                values, scales, scheme, shape, self.global_scale, zeros=zeros
            )

    def with_qview(self, repacked: bool = False) -> list[Call]:
        def call(w: qview.QuantizedTensor, x: torch.Tensor, out: torch.Tensor) -> None:
            qview.linear(x, w, out=out, workspace=self.workspace)

        return [functools.partial(call, w.repack() if repacked else w) for w in self._tensors()]

    def with_cublas(self) -> list[Call]:
        def call(w: torch.Tensor, x: torch.Tensor, out: torch.Tensor) -> None:
            torch.mm(x, w.T, out=out)

        dense = next(self._tensors()).dequantize("float16")
        copies = range(self._count_copies(2 * self.side**2))
        return [functools.partial(call, dense.clone()) for _ in copies]

    def with_triton(self) -> list[Call]:
        if not self.peers or qview.device().chip != peer_matmul.CHIP:
            raise NotImplementedError(f"it needs --peers, and an {peer_matmul.CHIP} GPU")
        small, large = (Peer.from_json(self.peers[size]) for size in ("small", "large"))
        scratch = torch.empty(8 * self.side**2, dtype=torch.uint8, device=self.device)

        def call(arrays: list[Any], x: torch.Tensor, out: torch.Tensor) -> None:
            values, scales, zeros = arrays
            # Up to 64 tokens, several small tiles do less work than one large one.
            peer_matmul.launch(
                *(small if len(x) <= 64 else large, x, values, scales, zeros),
                *(self.global_scale, out, scratch),
                m=len(x),
                n=self.side,
                k=self.side,
                device=qview.device().name,
            )

        return [functools.partial(call, arrays) for arrays in self._upload()]

    def with_torchao(self) -> list[Call]:
        """Its int4 kernel, which ships in torch and takes only bf16."""
        if self.format.element != "int4" or self.device == "cpu":
            raise NotImplementedError("it takes only int4, on a GPU")
        values, scales, _ = next(self._upload())
        # Unsigned codes, the high nibble first.
        codes = (values << 4 | values >> 4) ^ 0x88
        packed = torch._convert_weight_to_int4pack(codes, 8)
        terms = torch.stack([scales.T, torch.zeros_like(scales.T)], -1).bfloat16().contiguous()

        def call(w: torch.Tensor, terms: torch.Tensor, x: torch.Tensor, _: object) -> object:
            return torch._weight_int4pack_mm(x, w, 128, terms)

        copies = range(self._count_copies(self.nbytes))
        return [functools.partial(call, packed.clone(), terms.clone()) for _ in copies]

    def check(self, x: torch.Tensor, y: torch.Tensor) -> None:
        """Some rows of the weights, against float64."""
        rows = np.linspace(0, self.side - 1, 9, dtype=int)
        codes = oracle.unpack(self.arrays[0][rows], self.format.bits, self.side)  # type: ignore[index]
        zeros = None if self.zeros is None else self.zeros[rows]
        w = oracle.Tensor(self.format, codes, self.scales[rows], self.global_scale, zeros=zeros)
        dtype = oracle.dtype_of(str(x.dtype).removeprefix("torch."))
        left, found = (t.float().cpu().numpy().astype(dtype) for t in (x, y[:, rows.tolist()]))
        oracle.assert_product(found, left, w.dequantize("float32"))


CONTESTANTS: dict[str, Callable[[Weights], list[Call]]] = {
    "cuBLAS": Weights.with_cublas,
    "QView": Weights.with_qview,
    "QView, repacked": functools.partial(Weights.with_qview, repacked=True),
    "Triton": Weights.with_triton,
    "torchao": Weights.with_torchao,
}


def list_problems(side: int) -> Iterator[tuple[str, int, Sequence[int]]]:
    """Each format and size, with its numbers of tokens."""
    for case, format in CASES.items():
        yield case, side, (1, 16)
        if case in ("MXFP4", "int4"):
            yield case, side // 2, [m for m in (1, 17, 64, 128, 256, 512, 4096) if m <= side // 4]
        elif format.bits == 4:
            yield case, side // 2, (1,)


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("--side", type=int, required=True)
    parser.add_argument("--peers", type=Path)
    options = parser.parse_args()
    peers = json.loads(options.peers.read_text())["matmul"] if options.peers else {}
    device = qview.device().name.replace("sim", "cpu")

    @functools.lru_cache(maxsize=1)
    def get_weights(case: str, side: int) -> Weights:
        return Weights(case, side, device, peers.get(case, {}))

    @functools.lru_cache(maxsize=1)
    def get_calls(case: str, side: int, name: str) -> list[Call]:
        return CONTESTANTS[name](get_weights(case, side))

    def run(case: str, side: int, name: str, m: int) -> Item:
        dtype = torch.bfloat16 if name == "torchao" else torch.float16
        x = torch.randn(m, side, generator=torch.Generator().manual_seed(m)).to(device, dtype)
        out = torch.full_like(x, torch.nan)
        try:
            calls = get_calls(case, side, name)
            own = calls[0](x, out)
            get_weights(case, side).check(x, own if isinstance(own, torch.Tensor) else out)
        except (NotImplementedError, ValueError) as error:
            # A peer may decline, and QView may not.
            return {"status": "failed" if "QView" in name else "skipped", "reason": str(error)}
        except AssertionError as error:
            return {"status": "failed", "output": str(error)}
        item = measure([functools.partial(call, x, out) for call in calls], device != "cpu")
        facts = {"format": case, "side": side, "tokens": m, "kernel": name}
        return item | facts | {"bytes": get_weights(case, side).nbytes}

    jobs: dict[str, Callable[[], Item]] = {
        f"{case}, {side}², M = {m}, {name}": functools.partial(run, case, side, name, m)
        for case, side, counts in list_problems(options.side)
        for name in CONTESTANTS
        for m in counts
    }
    return Log().work_through(jobs)


if __name__ == "__main__":
    sys.exit(main())
