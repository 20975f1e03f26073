"""Another compiler's kernels for y = x · wᵀ, as plain data, and how to launch Triton's.

Launching needs neither Triton nor torch, so peers can be built on one machine and timed on another.
"""

import dataclasses
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import qview
from oracle import FORMATS, Format

from . import sass

CHIP = "sm_90a"
CASES = {
    "MXFP4": FORMATS["mxfp4"],
    "NVFP4": FORMATS["nvfp4"],
    "MXFP6": FORMATS["mxfp6_e2m3"],
    "int4": Format("int4", "float16", (128,)),
    "uint4 with zeros": Format("uint4", "float16", (128,), stores_zeros=True),
    "FP8": Format("float8_e4m3fn", "float32", (128,)),
}
# The elements that one block of a `before` or an `after` kernel writes, at most.
PIECE = 512
# Two blocks on each SM of an H100.
RESIDENT_BLOCKS = 2 * 132


@dataclass(frozen=True)
class Kernel:
    ptx: str
    entry: str
    threads: int
    shared_bytes: int

    def assemble(self) -> sass.Assembly:
        return sass.assemble(self.ptx, self.entry, CHIP)


@dataclass(frozen=True)
class Peer:
    main: Kernel
    #: A block's tile, along N, M and K. N and K must be multiples of theirs.
    rows: int
    tokens: int
    depth: int
    #: The weights that one thread handles in one iteration of the main SASS loop.
    weights_per_iteration: int
    #: Copies x to the scratch buffer, in the order in which `main` reads it.
    before: Kernel | None = None
    #: Adds the partial sums that `main` leaves in the scratch buffer. With it, K may be split.
    after: Kernel | None = None

    def to_json(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    @staticmethod
    def from_json(fields: Mapping[str, Any]) -> "Peer":
        kernels = {key: Kernel(**v) for key, v in fields.items() if isinstance(v, Mapping)}
        return Peer(**{**fields, **kernels})

    def default_splits(self, m: int, n: int, k: int) -> int:
        """The most equal parts of K that still run in one wave, with four iterations in each."""
        tiles, steps = n // self.rows * -(-m // self.tokens), k // self.depth
        most = min(RESIDENT_BLOCKS // max(tiles, 1), steps // 4) if self.after else 1
        return max((parts for parts in range(1, most + 1) if steps % parts == 0), default=1)

    def scratch_bytes(self, m: int, n: int, k: int, splits: int | None = None) -> int:
        if self.after:
            return 4 * (splits or self.default_splits(m, n, k)) * m * n
        return 2 * -(-m // self.tokens) * self.tokens * k


def weights_per_iteration(kernel: Kernel, tokens: int) -> int:
    """From the `wgmma`s in the main loop, each of which takes eight weights from a thread."""
    widths = set(re.findall(r"wgmma\.mma_async\S*\.m64n(\d+)k16", kernel.ptx))
    if widths != {str(tokens)}:
        raise ValueError(f"{kernel.entry}: expected wgmmas of {tokens} tokens, got {widths}")
    (loop,) = kernel.assemble().tensor_loops()
    return 8 * loop["HGMMA"]


def launch(
    peer: Peer,
    x: object,
    values: object,
    scales: object,
    zeros: object,
    global_scale: float | None,
    out: object,
    scratch: object,
    *,
    m: int,
    n: int,
    k: int,
    splits: int | None = None,
    device: str = "sim",
    **options: Any,
) -> list[qview.Simulation]:
    """Runs a Triton peer's kernels in order. `options` are those of `qview.simulate`.

    Arrays are contiguous and start on 16 bytes, and only their addresses are used. `zeros` and
    `global_scale` are None where the format has none. `scratch` holds `peer.scratch_bytes` of
    anything.
    """
    splits = splits or peer.default_splits(m, n, k)
    if splits > 1 and not peer.after:
        raise ValueError(f"splits: this peer does not split K, got {splits}")
    if n % peer.rows or k % (peer.depth * splits):
        raise ValueError(
            f"expected N and K to be multiples of {peer.rows} and {peer.depth * splits},"
            f" got {n} and {k}"
        )

    def run(kernel: Kernel, grid: tuple[int, ...], *args: object) -> qview.Simulation:
        # Triton appends two scratch pointers of its own, which these kernels do not use.
        return qview.simulate(
            kernel.ptx,
            kernel.entry,
            [*args, None, None],
            grid,
            kernel.threads,
            kernel.shared_bytes,
            device=device,
            **options,
        )

    runs = []
    token_tiles = -(-m // peer.tokens)
    if peer.before:
        grid = (token_tiles * peer.tokens * k // PIECE,)
        runs.append(run(peer.before, grid, x, scratch, m, k))
    source, target = scratch if peer.before else x, scratch if peer.after else out
    factor = 1.0 if global_scale is None else float(global_scale)
    arguments = source, values, scales, zeros, target, factor, m, n, k, k // splits // peer.depth
    runs.append(run(peer.main, (token_tiles, n // peer.rows, splits), *arguments))
    if peer.after:
        runs.append(run(peer.after, (-(-m * n // PIECE),), scratch, out, m * n, splits))
    return runs
