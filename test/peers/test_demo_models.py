"""Runs the demos that need torch, on a small model, and the examples of docs/pytorch.md."""

import hashlib
import math
import re
import runpy
import sys
from pathlib import Path

import pytest
import qview
import tokenizers
import torch
import transformers

ROOT = Path(__file__).parents[2]
WORDS = ["the", "best", "way", "to", "learn", "a", "language", "is", "slowly"]


@pytest.fixture
def demo(monkeypatch, capsys):
    """Gives the exit status, the output and the errors."""
    monkeypatch.syspath_prepend(ROOT / "demo")

    def run(script, *arguments):
        monkeypatch.setattr(sys, "argv", [script, *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            runpy.run_path(str(ROOT / "demo" / script), run_name="__main__")
        return exit.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my model")
    torch.manual_seed(0)
    sizes = {"n_positions": 16, "n_embd": 64, "n_layer": 1, "n_head": 2}
    config = transformers.GPT2Config(vocab_size=len(WORDS), initializer_range=0.1, **sizes)
    transformers.GPT2LMHeadModel(config).save_pretrained(folder)
    vocabulary = {word: place for place, word in enumerate(WORDS)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "the"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    return folder


def test_generating_runs_kernels_and_agrees_with_torch(demo, folder):
    with qview.simulating() as runs:
        status, output, _ = demo("generate.py", folder, "--scheme=mxfp4", "--tokens=3")
    assert status == 0
    assert "4 layers hold 49,152 weights as mxfp4, 4.25 bits each" in output
    assert "the same token at 3 of 3 steps" in output
    assert sum("linear" in run.kernel for run in runs) >= 4 * 3


@pytest.mark.parametrize("factor", [1.05, math.nan])
def test_generating_fails_if_the_kernels_are_off(demo, folder, monkeypatch, factor):
    linear = qview._linear.linear
    monkeypatch.setattr(qview._linear, "linear", lambda *a, **k: linear(*a, **k) * factor)
    status, _, errors = demo("generate.py", folder, "--scheme=mxfp4", "--tokens=2")
    assert status == 1 and "the logits differ" in errors


def test_perplexity(demo, folder, tmp_path):
    text = tmp_path / "text.txt"
    text.write_bytes("\r\n".join(WORDS * 2).encode("utf-8-sig"))
    status, output, _ = demo("perplexity.py", folder, "--text", text, "--windows=1")
    assert status == 0
    assert hashlib.sha256(" ".join(WORDS * 2).encode()).hexdigest() in output
    rows = re.findall(r"^\| (.+?) \| ([\d.]+) \| ([\d.]+) \|", output, re.M)
    table = {name: (float(bits), float(perplexity)) for name, bits, perplexity in rows}
    tokens = torch.arange(16)[None] % len(WORDS)
    loss = transformers.GPT2LMHeadModel.from_pretrained(folder)(tokens, labels=tokens).loss
    assert table["float32"] == (32, pytest.approx(loss.exp().item(), abs=0.006))
    assert table["mxfp4"][0] == 4.25 and table["mxfp4"][1] != table["float32"][1]
    manual = (ROOT / "docs/pytorch.md").read_text()
    assert [name for name in table if f"| {name} |" not in manual] == []


def test_says_what_is_wrong(demo, folder, tmp_path):
    for arguments, message in [
        (("generate.py", tmp_path), f"cannot load {tmp_path}"),
        (("generate.py", folder, "--scheme=mxfp5"), "scheme: expected one of"),
        (("generate.py", folder, "--prompt="), "a prompt of 1 to 8 tokens, got 0"),
        (("generate.py", folder, "--tokens=16"), "at most 15 tokens"),
        (("perplexity.py", folder, "--text", tmp_path / "missing"), "cannot read"),
        (("perplexity.py", folder, "--windows=100000"), "a text of 100000 x 16 tokens"),
    ]:
        status, _, errors = demo(*arguments)
        assert status == 1 and message in errors


def test_the_manual(tmp_path, monkeypatch):
    """Its blocks are marked `py`, which keeps them from the tests that run without torch."""
    blocks = re.findall(r"^```py\n(.*?)^```$", (ROOT / "docs/pytorch.md").read_text(), re.M | re.S)
    assert len(blocks) >= 3
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.distributed.init_process_group("gloo", f"file://{tmp_path}/meeting", world_size=1, rank=0)
    try:
        exec("".join(blocks), {})
    finally:
        torch.distributed.destroy_process_group()
