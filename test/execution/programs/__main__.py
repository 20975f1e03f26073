"""Compiles generated programs by both lowerings, assembles them, and runs them against NumPy."""

import argparse
import collections
import contextlib
import os
import sys

from harness.ptxas import PTXAS

from . import draw, family_of
from .runner import run_all


def report(outcomes):
    families = collections.defaultdict(list)
    for outcome in outcomes:
        families[family_of(outcome.number)].append(outcome)
    print(f"{'family':<12}{'programs':>9}{'failed':>8}{'CPU s each':>12}")
    for name, own in [*sorted(families.items()), ("all", outcomes)]:
        failed = sum(bool(outcome.failure) for outcome in own)
        seconds = sum(outcome.seconds for outcome in own) / len(own)
        print(f"{name:<12}{len(own):>9}{failed:>8}{seconds:>12.2f}")
    failing = " ".join(str(outcome.number) for outcome in outcomes if outcome.failure)
    print(f"Ran {outcomes[0].number} to {outcomes[-1].number}. Failed: {failing or 'none'}")


def main():
    parser = argparse.ArgumentParser("programs", description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first program's number")
    parser.add_argument("--count", type=int, default=1000, help="Ctrl-C ends the run earlier")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--show", type=int, metavar="NUMBER", help="only print this program")
    options = parser.parse_args()
    if min(options.first, options.show or 0) < 0 or min(options.count, options.jobs) < 1:
        parser.error("numbers start at 0, and --count and --jobs at 1")
    if options.show is not None:
        print(draw(options.show))
        return 0
    if PTXAS is None:
        parser.error("ptxas is not installed; `make setup` installs it")

    outcomes = []
    with contextlib.suppress(KeyboardInterrupt):
        for outcome in run_all(range(options.first, options.first + options.count), options.jobs):
            outcomes.append(outcome)
            if outcome.failure:
                print(
                    f"{outcome.number} ({family_of(outcome.number)}): {outcome.failure}", flush=True
                )
            if len(outcomes) % 500 == 0:
                print(f"{len(outcomes)} of {options.count} done", flush=True)
    if outcomes:
        report(outcomes)
    return int(len(outcomes) < options.count or any(outcome.failure for outcome in outcomes))


if __name__ == "__main__":
    sys.exit(main())
