"""`qview compile`."""

import argparse
import contextlib
import json
import os
import sys

from .._errors import Error
from .._kernel import compile
from .files import replacing
from .output import print_json

#: The compiler's limit, which here also ends the reading of an endless pipe.
_LONGEST_SOURCE = 256 << 20


def run(options: argparse.Namespace) -> int:
    is_piped = options.source == "-"
    name = "<stdin>" if is_piped else options.source
    with contextlib.nullcontext(sys.stdin.buffer) if is_piped else open(name, "rb") as stream:
        data = stream.read(_LONGEST_SOURCE + 1)
    if len(data) > _LONGEST_SOURCE:
        raise Error(f"{name}: expected at most {_LONGEST_SOURCE >> 20} MiB of MLIR text")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Error(f"{name}: expected MLIR text in UTF-8") from None
    output = options.output
    if output and not is_piped and os.path.exists(output) and os.path.samefile(output, name):
        raise Error(f"{output}: that would write over the source; choose another output")
    kernel = compile(
        text,
        options.chip,
        portable=options.portable,
        line_info=options.line_info,
        cp_async=options.cp_async,
        source_name=name.encode(errors="replace").decode(),
    )
    emitted = kernel.ptx if options.emit == "ptx" else json.dumps(kernel.manifest, indent=2) + "\n"
    if output and output != "-":
        with replacing(output) as path:
            path.write_text(emitted, encoding="utf-8")
    elif not options.json:
        sys.stdout.write(emitted)
    if options.json:
        print_json({"key": kernel.key.digest, "manifest": kernel.manifest, "ptx": kernel.ptx})
    return 0
