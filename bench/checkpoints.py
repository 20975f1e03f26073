"""How opening and converting checkpoints scale. Each row is a new process.

Private memory is the process's anonymous resident memory, sampled every millisecond. It leaves out
the pages of mapped files, which the system can drop.
"""

import json
import math
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import gguf
import numpy as np
import qview

MB = 10**6
#: The rows and columns of a block's layers in Llama 3 8B. 36 blocks of 4-bit weights take 4 GB.
LAYERS = {
    **dict.fromkeys(("q_proj", "o_proj"), (4096, 4096)),
    **dict.fromkeys(("k_proj", "v_proj"), (1024, 4096)),
    **dict.fromkeys(("gate_proj", "up_proj"), (14336, 4096)),
    "down_proj": (4096, 14336),
}
SHAPES = {f"model.layers.{i}.{name}": shape for i in range(36) for name, shape in LAYERS.items()}
VOCABULARY = 128_256

OPEN = f"""
import sys, qview
tensors = qview.load(sys.argv[1])
assert sum(isinstance(t, qview.QuantizedTensor) for t in tensors.values()) == {len(SHAPES)}
"""


class Cost(NamedTuple):
    seconds: float
    private_bytes: int


def measure(*arguments: str | Path) -> Cost:
    start, peak = time.monotonic(), 0
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL) as child:
        while child.poll() is None:
            status = Path(f"/proc/{child.pid}/status").read_text()
            if found := re.search(r"RssAnon:\s*(\d+) kB", status):
                peak = max(peak, 1024 * int(found[1]))
            time.sleep(0.001)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, child.args)
    return Cost(time.monotonic() - start, peak)


def write_sparse_safetensors(folder: Path) -> Path:
    """int4 as compressed-tensors stores it. Only the header and the shapes take up the disk."""
    header, shapes, end = {}, {}, 0
    for name, (rows, columns) in SHAPES.items():
        shapes[end] = np.array([rows, columns], np.int64).tobytes()
        for part, dtype, size, shape in (
            ("shape", "I64", 8, [2]),
            ("packed", "I32", 4, [rows, columns // 8]),
            ("scale", "BF16", 2, [rows, columns // 128]),
        ):
            span = [end, end := end + size * math.prod(shape)]
            header[f"{name}.weight_{part}"] = {"dtype": dtype, "shape": shape, "data_offsets": span}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with (folder / "model.safetensors").open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for offset, data in shapes.items():
            file.seek(8 + len(text) + offset)
            file.write(data)
        file.truncate(8 + len(text) + end)
    weights = dict(num_bits=4, type="int", symmetric=True, strategy="group", group_size=128)
    config = {
        "quant_method": "compressed-tensors",
        "format": "pack-quantized",
        "config_groups": {"group_0": {"targets": ["Linear"], "weights": weights}},
    }
    (folder / "config.json").write_text(json.dumps({"quantization_config": config}))
    return folder / "model.safetensors"


def write_sparse_gguf(folder: Path) -> Path:
    """Q4_0, behind a tokenizer's lists, which are most of a real header."""
    path = folder / "model.gguf"
    writer, size = gguf.GGUFWriter(path, "llama"), 0
    writer.add_token_list([f"t{i}" for i in range(VOCABULARY)])
    writer.add_token_merges([f"t{i} t{i}" for i in range(2 * VOCABULARY)])
    for name, (rows, columns) in SHAPES.items():
        shape, kind = (rows, columns // 32 * 18), gguf.GGMLQuantizationType.Q4_0
        writer.add_tensor_info(f"{name}.weight", shape, np.dtype(np.uint8), math.prod(shape), kind)
        size += math.prod(shape)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    writer.close()
    with path.open("ab") as file:
        file.truncate(file.tell() + -file.tell() % 32 + size)
    return path


def verdict(is_met: bool) -> str:
    return "met" if is_met else "missed"


def open_one(title: str, write: Callable[[Path], Path]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = write(Path(folder))
        costs = [measure("-c", OPEN, path) for _ in range(3)]
        size = path.stat().st_size
    seconds = statistics.median(cost.seconds for cost in costs)
    peak = max(cost.private_bytes for cost in costs)
    print(
        f"| {title} | {size / 1e9:.2f} GB | {seconds:.2f} s | {peak / MB:.0f} MB"
        f" | {verdict(seconds < 1 and peak < 200 * MB)} |"
    )


def convert(count: int, shape: tuple[int, int]) -> dict[str, Cost]:
    """From float32 to MXFP4, and back."""
    weights = np.random.default_rng(0).standard_normal(shape, np.float32)
    with tempfile.TemporaryDirectory() as folder:
        floats, codes, restored = (Path(folder, f"{name}.safetensors") for name in "abc")
        qview.save(floats, {f"layers.{i}.weight": weights for i in range(count)})
        return {
            "quantize": measure("-m", "qview", "quantize", floats, codes, "--scheme=mxfp4"),
            "dequantize": measure("-m", "qview", "dequantize", codes, restored),
        }


def main() -> None:
    print(
        f"Opening a sparse file of {len(SHAPES)} quantized tensors and looking up each, from the"
        " start of Python to its exit.\nThe targets are 1 s and 200 MB of private memory.\n"
    )
    print("| Checkpoint | Size | Time | Private memory | Target |\n|---|--:|--:|--:|---|")
    open_one("compressed-tensors int4", write_sparse_safetensors)
    open_one(f"GGUF Q4_0, with {VOCABULARY:,} tokens", write_sparse_gguf)

    print(
        f"\nThe `qview` command, from float32 to MXFP4 and back. Kernels run on:"
        f" {qview.device().description}.\nThe memory target is twice the largest tensor plus"
        " 500 MB.\n"
    )
    print("| Command | Float tensors | Time | Private memory | Target |\n|---|---|--:|--:|---|")
    convert(1, (32, 2048))  # Fills the kernel cache.
    runs = []
    for count, shape in (10, (2048, 2048)), (100, (2048, 2048)), (1, (8192, 16384)):
        runs.append(convert(count, shape))
        size = 4 * math.prod(shape)
        limit = 2 * size + 500 * MB
        for command, (seconds, peak) in runs[-1].items():
            print(
                f"| `{command}` | {count} of {size / MB:.0f} MB | {seconds:.1f} s"
                f" | {peak / MB:.0f} MB | {limit / MB:.0f} MB, {verdict(peak <= limit)} |"
            )
    print("\n| Command | Time for 100 tensors ÷ time for 10 | Target |\n|---|--:|---|")
    for command in runs[0]:
        ratio = runs[1][command].seconds / runs[0][command].seconds
        print(f"| `{command}` | {ratio:.1f} | About 10, at most 12: {verdict(ratio <= 12)} |")


if __name__ == "__main__":
    main()
