"""Prints a model's perplexity under each scheme, as the table in docs/pytorch.md.

QView's kernels quantize and dequantize the weights, and torch runs the model on the result."""

import argparse
import copy
import hashlib
import math
import platform
import sys
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import qview
import qview.torch
import torch
from command_line import DEFAULT_MODEL, DemoError, main, positive
from language_model import count_weights, dequantize_layers, load, without_hazard_checks

#: Chapters of the language reference that are mostly prose.
TOPICS = ("objects", "execmodel", "types")
WINDOW = 512
NAMED = ("mxfp8_e4m3", "mxfp8_e5m2", "mxfp6_e2m3", "mxfp6_e3m2", "nvfp4", "mxfp4")
SCHEMES = {
    "int8, a scale for each row": qview.Scheme("int8", (1, None), "float16"),
    **{name: qview.Scheme.named(name) for name in NAMED},
    "uint4 with zero points, blocks of 32": qview.Scheme("uint4", 32, "float16"),
    "uint4 with zero points, blocks of 128": qview.Scheme("uint4", 128, "float16"),
    "int4, blocks of 128": qview.Scheme("int4", 128, "float16"),
}


def read_text(path: Path | None) -> str:
    """Runs of white space become one space, so that line wrapping does not count."""
    try:
        text = path.read_text("utf-8-sig") if path else " ".join(topics[name] for name in TOPICS)
    except (OSError, UnicodeError) as error:
        raise DemoError(f"cannot read {path} as UTF-8: {error}") from error
    return " ".join(text.split())


def perplexity(model: Any, windows: torch.Tensor) -> float:
    """Each window starts afresh, and every token in it but the first is scored."""
    losses = [
        torch.nn.functional.cross_entropy(model(window[None]).logits[0, :-1], window[1:])
        for window in windows
    ]
    return math.exp(torch.stack(losses).mean())


@torch.no_grad()
def run(name: str, path: Path | None, count: int) -> None:
    text = read_text(path)
    model, tokenizer = load(name)
    length = min(WINDOW, getattr(model.config, "max_position_embeddings", WINDOW))
    tokens = tokenizer(text, verbose=False).input_ids[: count * length]
    if len(tokens) < count * length:
        raise DemoError(f"expected a text of {count} x {length} tokens, got {len(tokens)}")
    windows = torch.tensor(tokens).view(count, length)
    source = path or f"pydoc_data.topics {TOPICS} of Python {platform.python_version()}"
    print(f"Model: {name}\nText: {source}, in {count} windows of {length} tokens")
    print(f"SHA-256 of the text: {hashlib.sha256(text.encode()).hexdigest()}\n")
    print("| Scheme | Bits for each weight | Perplexity | Change |\n|---|--:|--:|--:|")
    original = perplexity(model, windows)
    print(f"| float32 | 32 | {original:.2f} | |", flush=True)
    for label, scheme in SCHEMES.items():
        changed = copy.deepcopy(model)
        with without_hazard_checks():
            names = qview.torch.convert(changed, scheme)
            _, bits = count_weights(changed, names)
            dequantize_layers(changed, names)
        found = perplexity(changed, windows)
        print(f"| {label} | {bits:.2f} | {found:.2f} | {found / original - 1:+.1%} |", flush=True)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "name", metavar="model", nargs="?", default=DEFAULT_MODEL, help="(default: %(default)s)"
    )
    parser.add_argument(
        "--text", dest="path", type=Path, help="a file (default: part of Python's manual)"
    )
    parser.add_argument(
        "--windows", dest="count", type=positive, default=8, help="(default: %(default)s)"
    )
    return parser


if __name__ == "__main__":
    sys.exit(main(build_parser(), run))
