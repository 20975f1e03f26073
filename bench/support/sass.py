"""Static counts of the machine code that ptxas makes of a kernel. No GPU is needed."""

import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

OPCODE = re.compile(r"^\s*/\*[0-9a-f]{4,}\*/\s+(?:@!?\w+\s+)?([A-Z]\w*)", re.MULTILINE)


@dataclass(frozen=True)
class Counts:
    instructions: int
    registers: int
    spilled_bytes: int


def run(*command: str | Path) -> str:
    """Everything that a toolkit program prints."""
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout + done.stderr


def count(ptx: str, kernel: str, chip: str) -> Counts:
    """Every instruction of the kernel, cold paths and subroutines included."""
    with tempfile.TemporaryDirectory() as scratch:
        source, cubin = Path(scratch, "kernel.ptx"), Path(scratch, "kernel.cubin")
        source.write_text(ptx)
        log = run("ptxas", "-v", f"-arch={chip}", f"--entry={kernel}", source, "-o", cubin)
        opcodes = OPCODE.findall(run("nvdisasm", "--print-code", cubin))

    # After the last instruction come a branch to itself and padding, which never run.
    while opcodes[-1] == "NOP":
        opcodes.pop()
    if opcodes[-1] == "BRA":
        opcodes.pop()
    (registers,) = re.findall(r"Used (\d+) registers", log)
    spills = re.findall(r"(\d+) bytes spill stores", log)
    return Counts(len(opcodes), int(registers), sum(map(int, spills)))
