"""The command line's grammar."""

import argparse
import re
from typing import Any, NoReturn

from .. import __version__
from .._errors import ArgumentError
from .._text import parse_json, printable
from .schemes import NAMES, SchemeChoice

COMPARED = "mxfp4,nvfp4,int4,mxfp6_e2m3,mxfp8_e4m3"
_SCHEMES = f"{', '.join(NAMES)}; the last five take a block, as in int4:32, int8:row or fp8:128x128"


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # A later option must not change what an abbreviation in a script means.
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"qview: error: {printable(message)} (see {self.prog} --help)\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="qview", description="Looks into quantized checkpoints, and makes them.")
    parser.add_argument("--version", action="version", version=f"qview {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        added.add_argument("--json", action="store_true", help="print the result as JSON")
        return added

    _add_source(command("inspect", "list the tensors, their schemes and bits per weight"))

    quantize = command("quantize", "quantize a checkpoint's weights")
    _add_source(quantize)
    _add_target(quantize)
    quantize.add_argument("-s", "--scheme", required=True, type=_scheme, help=_SCHEMES)
    quantize.add_argument(
        "--format",
        choices=("qview", "compressed-tensors"),
        default="qview",
        help="how to store them (default: qview)",
    )
    _add_selection(quantize)

    dequantize = command("dequantize", "turn a checkpoint's quantized weights into floats")
    _add_source(dequantize)
    _add_target(dequantize)
    dequantize.add_argument(
        "--dtype",
        choices=("float16", "bfloat16", "float32"),
        help="of the results (default: that in config.json, else float32)",
    )

    compare = command("compare", "measure each layer's error under several schemes")
    _add_source(compare)
    compare.add_argument(
        "-s",
        "--schemes",
        "--scheme",
        action="extend",
        type=lambda text: [_scheme(name) for name in text.replace(",", " ").split() or [text]],
        metavar="A,B,...",
        help=f"{_SCHEMES} (default: {COMPARED})",
    )
    compare.add_argument("--plot", metavar="FILE", help="draw them, to a .png, .svg or .pdf file")
    compare.add_argument(
        "--rows", type=_count, metavar="N", help="use only N evenly spaced rows of each layer"
    )
    _add_selection(compare)

    _add_compile_options(command("compile", "compile a file of kernels"))
    command("doctor", "check the installation, and run one kernel")
    return parser


def _add_source(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", help="a safetensors or GGUF file, a model folder, or a Hugging Face owner/name"
    )
    parser.add_argument("--revision", help="of a Hugging Face model")
    parser.add_argument(
        "--quantization",
        type=_json_object,
        metavar="JSON",
        help="settings that the source's quantization config lacks",
    )


def _add_target(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", help="a .safetensors file, or a folder")
    parser.add_argument("-f", "--force", action="store_true", help="replace an existing target")
    parser.add_argument(
        "--shard-size", type=_size, default="5GB", metavar="SIZE", help="in a folder (default: 5GB)"
    )
    parser.add_argument(
        "--skip-unsupported", action="store_true", help="leave out tensors that cannot be read"
    )


def _add_selection(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "choosing tensors",
        "By default every float matrix is taken, but for embeddings, norms, routers and the head."
        " A pattern is a run of a name's dotted parts, such as lm_head, layers.0 or '*_proj'.",
    )
    for flag, summary in (
        ("--include", "also take these"),
        ("--exclude", "never take these"),
        ("--only", "take these and no others"),
    ):
        group.add_argument(flag, action="append", default=[], metavar="PATTERN", help=summary)
    group.add_argument("--requantize", action="store_true", help="also take quantized tensors")
    group.add_argument(
        "--conv1d",
        choices=("yes", "no"),
        help="whether c_attn, q_attn, c_fc and c_proj are stored transposed, as in GPT-2"
        " (default: by the model_type in config.json)",
    )


def _add_compile_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", help="an MLIR file, or - for standard input")
    parser.add_argument("-o", "--output", metavar="FILE", help="(default: standard output)")
    parser.add_argument("--emit", choices=("ptx", "manifest"), default="ptx")
    parser.add_argument("--chip", help="such as sm_90a (default: the device's)")
    parser.add_argument("--portable", action="store_true", help="decode with plain arithmetic")
    parser.add_argument("--cp-async", action="store_true", help="copy tiles without TMA")
    parser.add_argument("--line-info", action="store_true", help="name source lines in the PTX")


def _scheme(text: str) -> SchemeChoice:
    try:
        return SchemeChoice.parse(text)
    except ArgumentError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _count(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,17}", text.strip()):
        raise argparse.ArgumentTypeError(f"expected a positive whole number, got {text!r}")
    return int(text)


def _size(text: str) -> int:
    if match := re.fullmatch(
        r"([0-9]{1,18}(?:\.[0-9]+)?) ?(?:([KMGT])(I?))?B?", text.upper().strip()
    ):
        number, prefix, is_binary = match.groups()
        size = int(float(number) * (1024 if is_binary else 1000) ** " KMGT".index(prefix or " "))
        if 0 < size < 2**62:
            return size
    raise argparse.ArgumentTypeError(f"expected a size such as 500MB or 2GiB, got {text!r}")


def _json_object(text: str) -> dict[str, Any]:
    if not isinstance(parsed := parse_json(text), dict):
        example = '{"group_size": 128}'
        raise argparse.ArgumentTypeError(f"expected a JSON object such as {example}, got {text!r}")
    return parsed
