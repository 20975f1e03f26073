"""Quantizes a model's weight matrices, dequantizes them with compiled kernels, and compares the
bits with the NumPy and ml_dtypes reference in test/oracle. `make demo` runs it."""

import argparse
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import oracle
import qview
from command_line import DEFAULT_MODEL, DemoError, main, positive
from huggingface_hub import snapshot_download
from oracle.scalars import Array
from safetensors import SafetensorError, safe_open

FORMATS = ("mxfp6_e2m3", "mxfp4", "nvfp4")
# An embedding table can have more weights than the rest of a small model.
MAX_ROWS = 4096


def fetch_default_model() -> Path:
    print(f"Fetching {DEFAULT_MODEL} (350 MB, once) into the Hugging Face cache", flush=True)
    try:
        return Path(snapshot_download(DEFAULT_MODEL, allow_patterns="*.safetensors"))
    except OSError as error:
        raise DemoError(
            f"cannot fetch {DEFAULT_MODEL}: {error}\n"
            "To use weights that you have, run: make demo MODEL=folder"
        ) from error


def weight_matrices(folder: Path) -> Iterator[tuple[str, Array]]:
    """The float matrices in a folder's files, as float32 and cut to `MAX_ROWS`."""
    if not folder.is_dir():
        raise DemoError(f"{folder} is not a folder; name one that holds .safetensors files")
    for path in sorted(folder.glob("*.safetensors")):
        try:
            with safe_open(path, "numpy") as file:
                for name in sorted(file.keys()):
                    tensor = file.get_slice(name)
                    shape = tensor.get_shape()
                    is_float = tensor.get_dtype() in ("F32", "F16", "BF16")
                    if is_float and len(shape) == 2 and all(shape):
                        yield name, tensor[: min(shape[0], MAX_ROWS)].astype(np.float32)
        except (SafetensorError, OSError) as error:
            raise DemoError(f"cannot read {path}: {error}") from error


def reference_for(weights: Array, format: str) -> oracle.Tensor:
    if format == "nvfp4":
        return oracle.quantize_nvfp4(weights)
    return oracle.quantize_mx(weights, oracle.FORMATS[format])


def dequantize_each_way(quantized: qview.QuantizedTensor) -> dict[str, Array]:
    """The result of each tuned schedule that fits the shape and the chip, else the general one."""
    results = {}
    for schedule in ("tma", "direct"):
        try:
            results[schedule] = quantized.dequantize("float16", schedule=schedule)
        except qview.ArgumentError:
            continue
    return results or {"general": quantized.dequantize("float16", schedule="general")}


def show_matrix(name: str, weights: Array) -> bool:
    """Prints a line for each format, and returns whether every kernel matched the reference."""
    if not np.isfinite(weights).all():
        raise DemoError(f"{name} holds NaN or Inf, so it has no error to measure")
    rows, columns = weights.shape
    print(f"\n{name}: {rows} x {columns}, {2 * weights.size:,} bytes as float16")
    print(f"  {'format':<11}{'bytes':>11}{'bits each':>11}{'RMS error':>11}  against the reference")
    exact = weights.astype(np.float64)
    matched = True
    for format in FORMATS:
        quantized = qview.quantize(weights, format)
        expected = reference_for(weights, format).dequantize("float16")
        results = dequantize_each_way(quantized)
        wrong = {way: oracle.differing(found, expected).sum() for way, found in results.items()}
        matched &= not any(wrong.values())
        verdict = ", ".join(
            f"{way}: {count} values DIFFER" if count else f"{way}: same bits"
            for way, count in wrong.items()
        )
        found = next(iter(results.values()))
        error = np.linalg.norm(found - exact) / (np.linalg.norm(exact) or 1)
        bits = 8 * quantized.nbytes / weights.size
        print(f"  {format:<11}{quantized.nbytes:>11,}{bits:>11.2f}{error:>11.2%}  {verdict}")
    return matched


def run(folder: Path | None, count: int) -> None:
    folder = folder and folder.expanduser()
    matrices = list(islice(weight_matrices(folder or fetch_default_model()), count))
    if not matrices:
        raise DemoError(f"{folder} has no .safetensors file with a float matrix in it")
    device = qview.device()
    print(f"Model:  {folder or DEFAULT_MODEL}")
    print(f"Device: {device.description}, running {device.chip} kernels")
    print("The error is against the original weights, relative to their own RMS.")
    verdicts = [show_matrix(name, weights) for name, weights in matrices]
    if not all(verdicts):
        raise DemoError("a kernel's result differs from the reference")
    print("\nEvery result matches the NumPy + ml_dtypes reference bit for bit.")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", nargs="?", type=Path, help=f"holds .safetensors files (default: {DEFAULT_MODEL})"
    )
    parser.add_argument(
        "--matrices", dest="count", type=positive, default=4, help="how many to take (default: 4)"
    )
    return parser


if __name__ == "__main__":
    sys.exit(main(build_parser(), run))
