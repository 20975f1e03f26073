"""Generates text with a model whose blocks' linear layers run as QView kernels, and compares the
logits with those that torch computes from the dequantized weights. `make demo` runs it."""

import argparse
import sys
import time
from typing import Any

import qview
import qview.torch
import torch
from command_line import DEFAULT_MODEL, DemoError, main, positive
from language_model import count_weights, dequantize_layers, load, without_hazard_checks

PROMPT = "The best way to learn a language is"
#: Of the logits' standard deviation. The kernels round float32 operands to tf32; torch does not.
TOLERANCE = 0.02


def generate(model: Any, tokenizer: Any, prompt: torch.Tensor, count: int) -> tuple[Any, Any]:
    """Prints the likeliest tokens as they come. Gives all tokens, and the logits of each step."""
    tokens, latest, cache, steps = prompt, prompt, None, []
    print(f"\n  {tokenizer.decode(prompt[0])}", end="", flush=True)
    for _ in range(count):
        result = model(latest, past_key_values=cache, use_cache=True)
        steps.append(result.logits[0, -1])
        latest, cache = steps[-1].argmax().view(1, 1), result.past_key_values
        tokens = torch.cat([tokens, latest], 1)
        print(tokenizer.decode(latest[0]), end="", flush=True)
    print("\n")
    return tokens, torch.stack(steps)


def distance(logits: torch.Tensor, reference: torch.Tensor) -> float:
    """The largest difference, in standard deviations of the reference's logits at that step."""
    return float(((logits - reference).abs() / reference.std(-1, keepdim=True)).max())


@torch.no_grad()
def run(name: str, scheme: str, text: str, count: int) -> None:
    started = time.perf_counter(), time.process_time()
    qview.Scheme.named(scheme)
    model, tokenizer = load(name)
    prompt = tokenizer(text, return_tensors="pt").input_ids
    limit = getattr(model.config, "max_position_embeddings", sys.maxsize)
    if count >= limit:
        raise DemoError(f"expected at most {limit - 1} tokens to generate, got {count}")
    if not 0 < prompt.shape[1] <= limit - count:
        raise DemoError(f"expected a prompt of 1 to {limit - count} tokens, got {prompt.shape[1]}")
    device = qview.device()
    if device.name != "sim" and torch.cuda.is_available():
        model, prompt = model.cuda(), prompt.cuda()

    with without_hazard_checks():
        names = qview.torch.convert(model, scheme)
        weights, bits = count_weights(model, names)
        print(f"\nGenerating {count} tokens with {name} on: {device.description}")
        print(f"{len(names)} layers hold {weights:,} weights as {scheme}, {bits:.2f} bits each.")
        tokens, logits = generate(model, tokenizer, prompt, count)
        dequantize_layers(model, names)

    reference = model(tokens[:, :-1]).logits[0, -count:]
    found, same = distance(logits, reference), (logits.argmax(-1) == reference.argmax(-1)).sum()
    print(f"torch, on the dequantized weights, picks the same token at {same} of {count} steps.")
    print(f"Its logits differ by at most {found:.4f} standard deviations; {TOLERANCE} is allowed.")
    seconds, cpu_seconds = time.perf_counter() - started[0], time.process_time() - started[1]
    print(f"That took {seconds:.0f} s, and {cpu_seconds:.0f} s of CPU time.")
    if not found <= TOLERANCE:
        raise DemoError("the logits differ from torch's")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "name", metavar="model", nargs="?", default=DEFAULT_MODEL, help="(default: %(default)s)"
    )
    parser.add_argument("--scheme", default="mxfp6_e2m3", help="(default: %(default)s)")
    parser.add_argument("--prompt", dest="text", default=PROMPT, help="(default: %(default)s)")
    parser.add_argument(
        "--tokens", dest="count", type=positive, default=8, help="(default: %(default)s)"
    )
    return parser


if __name__ == "__main__":
    sys.exit(main(build_parser(), run))
