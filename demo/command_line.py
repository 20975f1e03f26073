"""What the demos' command lines share."""

import argparse
import sys
from collections.abc import Callable

import qview

DEFAULT_MODEL = "distilbert/distilgpt2"


class DemoError(Exception):
    pass


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def main(parser: argparse.ArgumentParser, run: Callable[..., None]) -> int:
    """Passes each argument by its name, and gives the exit status."""
    try:
        run(**vars(parser.parse_args()))
    except (DemoError, qview.Error) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0
