"""Feeds qview-opt mutants of the project's own MLIR. Each must compile, or get an error."""

import argparse
import collections
import random
import re
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
TOKEN = re.compile(r'"[^"\n]*"|[%#!@^][\w.]+|\d+(?:\.\d+(?:e[-+]?\d+)?)?|(?<=[\d?])x|[\w.]+|\s+|.')
NUMBERS = [0, 1, 2, 3, 5, 7, 8, 24, 33, 64, 255, 256, 257, 4096, 2**31, 2**32 + 1, 2**48, 2**63 - 1]
NUMBERS = [*map(str, NUMBERS), "-1", "-9223372036854775808", "?", "?", "?"]
TYPES = ["f4E2M1FN", "f6E2M3FN", "f6E3M2FN", "f8E4M3FN", "f8E5M2", "f8E8M0FNU", "f8E4M3FNUZ"]
TYPES += ["f16", "bf16", "tf32", "f32", "f64", "f128", "index", "i1", "i3", "i32", "i64", "i128"]
TYPES += [f"{sign}{bits}" for sign in ("i", "si", "ui") for bits in (2, 4, 8, 16)]
CHIPS = "sm_80 cp-async", "sm_89 portable", "sm_90a", "sm_90a", "sm_100a line-info", "sm_120a"
SECONDS = 60


def read_seeds():
    texts = [path.read_text() for path in sorted(ROOT.glob("test/**/*.mlir"))]
    texts += [path.read_text() for path in sorted(ROOT.glob("examples/**/*.mlir"))]
    for path in sorted([*ROOT.glob("docs/*.md"), *ROOT.glob("include/QView/Dialect/IR/*.td")]):
        texts += re.findall(r"```mlir\n(.*?)```", path.read_text(), re.DOTALL)
    pieces = [re.sub(r"//.*", "", piece) for text in texts for piece in text.split("// -----")]
    return [piece for piece in pieces if piece.strip()]


class Mutator:
    def __init__(self, seed):
        self.chance, self.seeds = random.Random(seed), read_seeds()
        #: For some seeds, the latest mutant that compiled, and its flags.
        self.survivors = {}
        #: The words that follow each pair of tokens somewhere.
        self.followers = collections.defaultdict(list)
        for seed in self.seeds:
            tokens = [token for token in TOKEN.findall(seed) if not token.isspace()]
            for *before, token in zip(tokens, tokens[1:], tokens[2:], strict=False):
                self.followers[self.context(before)].append(token)

    @staticmethod
    def context(tokens):
        return tuple("%" if token[0] == "%" else token for token in tokens[-2:])

    def mutate_token(self, text, chance):
        tokens = TOKEN.findall(text)
        words = [place for place, token in enumerate(tokens) if re.search(r"[\w?]", token)]
        place = chance.choice(words or [0])
        old, before = tokens[place], [token for token in tokens[:place] if not token.isspace()]
        if old[0].isdigit() or old == "?":
            choices = NUMBERS
        elif old in TYPES:
            choices = TYPES
        elif old[0] in "%@":
            choices = [token for token in tokens if token[0] == old[0]]
        else:
            choices = self.followers[self.context(before)] or [""]
        new = chance.choice(choices)
        # A type or a size that changes everywhere is more likely to pass the verifier.
        if old[0] != "%" and chance.random() < 0.7:
            return "".join(new if token == old else token for token in tokens)
        return "".join([*tokens[:place], new, *tokens[place + 1 :]])

    def mutate_line(self, text, chance):
        lines = text.split("\n")
        place = chance.randrange(len(lines))
        line = lines.pop(place) if chance.random() < 0.7 else lines[place]
        if chance.random() < 0.6:
            lines.insert(max(0, place + chance.randint(-3, 3)), line)
        return "\n".join(lines)

    def choose_flags(self, text):
        pipeline = f"--qview-pipeline=chip={self.chance.choice(CHIPS)}"
        routes = [[pipeline, "--emit=ptx"]] * 5
        routes += [[pipeline, "--emit=iree"], [f"{pipeline} keep-host"], ["--emit=cuda-header"]]
        if "gpu.func" not in text:
            routes += [["--qview-to-linalg"]] * 2
        if re.search("linalg|quant\\.|scaling_extf", text):
            routes += [["--strip-func-quant-types", "--upstream-to-qview"]] * 5
        return self.chance.choice(routes)

    def try_next(self, compiler):
        """Gives a program, its flags and the outcome. Most mutants come from valid programs."""
        chance = self.chance
        if self.survivors and chance.random() < 0.7:
            seed, (text, flags) = chance.choice(list(self.survivors.items()))
            flags = flags if chance.random() < 0.7 else self.choose_flags(text)
        else:
            text = seed = chance.choices(self.seeds, [len(seed) ** 0.5 for seed in self.seeds])[0]
            flags = self.choose_flags(text)
        for _ in range(chance.choice([1, 1, 1, 2])):
            text = (self.mutate_token if chance.random() < 0.9 else self.mutate_line)(text, chance)
        outcome = judge(compiler, text, flags)
        if outcome == "compiled" and "func" in text:
            self.survivors[seed] = text, flags
        return text, flags, outcome


def judge(compiler, text, flags):
    """The outcome: "compiled", "refused", or what went wrong."""
    try:
        done = subprocess.run(
            [compiler, *flags], input=text.encode(), capture_output=True, timeout=SECONDS
        )
    except subprocess.TimeoutExpired:
        return f"no answer in {SECONDS} s"
    log = done.stderr.decode(errors="replace")
    if done.returncode == 0:
        return "compiled"
    if done.returncode == 1 and "error: " in log and "Sanitizer" not in log:
        return "refused"
    return f"exit status {done.returncode}\n{log}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiler", default=ROOT / "build/bin/qview-opt")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--findings", type=Path, default=ROOT / "build/mutants")
    options = parser.parse_args()
    options.findings.mkdir(parents=True, exist_ok=True)
    mutator, counts, start = Mutator(options.seed), collections.Counter(), time.monotonic()
    while time.monotonic() - start < options.seconds:
        text, flags, outcome = mutator.try_next(options.compiler)
        number = f"{options.seed}-{counts.total()}"
        if outcome not in ("compiled", "refused"):
            (options.findings / f"{number}.mlir").write_text(f"// {flags}\n{text}")
            (options.findings / f"{number}.log").write_text(outcome)
            outcome = f"failed, and lie in {options.findings}"
        counts[outcome] += 1
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.items()))
    return counts.total() > counts["compiled"] + counts["refused"]


if __name__ == "__main__":
    sys.exit(main())
