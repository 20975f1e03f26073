"""Static counts of the machine code that ptxas makes of a kernel. No GPU is needed."""

import collections
import functools
import re
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

LINE = re.compile(
    r"^(?P<label>\.L_x_\d+):"
    r"|^\s*/\*[0-9a-f]{4,}\*/\s+(?P<guard>@!?\w+\s+)?(?P<opcode>[A-Z]\w*)(?P<rest>[^;]*);",
    re.MULTILINE,
)
TENSOR_OPCODES = ("HMMA", "HGMMA")


class Instruction(NamedTuple):
    opcode: str
    #: The modifiers and the operands.
    rest: str
    #: The label that a branch goes to.
    target: str | None
    #: Whether the next instruction may follow it.
    falls_through: bool


@dataclass(frozen=True)
class Counts:
    instructions: int
    registers: int
    spilled_bytes: int


@dataclass(frozen=True)
class Assembly:
    """One kernel, and what ptxas said about it."""

    code: list[Instruction]
    labels: dict[str, int]
    log: str

    @property
    def registers(self) -> int:
        (registers,) = re.findall(r"Used (\d+) registers", self.log)
        return int(registers)

    @property
    def spilled_bytes(self) -> int:
        return sum(map(int, re.findall(r"(\d+) bytes spill stores", self.log)))

    @property
    def serializes_wgmma(self) -> bool:
        return "serialized" in self.log

    @functools.cached_property
    def successors(self) -> dict[int, list[int]]:
        return {
            place: [place + 1] * (step.falls_through and place + 1 < len(self.code))
            + ([self.labels[step.target]] if step.target else [])
            for place, step in enumerate(self.code)
        }

    def count_early_writes(self) -> int:
        """Writes to the register operand of a `wgmma`, before the wait for it."""
        edges = {
            place: [] if "DEPBAR" in self.code[place].rest else followers
            for place, followers in self.successors.items()
        }
        count = 0
        for place, step in enumerate(self.code):
            if step.opcode == "HGMMA" and (operand := re.match(r"\S+ R\d+, R(\d+)", step.rest)):
                busy = set(range(int(operand[1]), int(operand[1]) + 4))
                later = _reach(edges[place], edges, place)
                count += sum(bool(busy & _get_written(self.code[other])) for other in later)
        return count

    def tensor_loops(self) -> list[collections.Counter[str]]:
        """The opcodes of each innermost loop that uses the tensor cores, cold paths included."""
        successors = self.successors
        predecessors = collections.defaultdict(list)
        for place, followers in successors.items():
            for follower in followers:
                predecessors[follower].append(place)

        bodies = []
        for head in sorted(set(self.labels.values()) & set(successors)):
            # A branch closes a loop if it can be reached only through its target.
            latches = set(predecessors[head]) - _reach([0], successors, head)
            body = _reach(latches, predecessors, head) | {head}
            if latches and any(self.code[place].opcode in TENSOR_OPCODES for place in body):
                bodies.append(body)
        return [
            collections.Counter(self.code[place].opcode for place in body)
            for body in bodies
            if not any(other < body for other in bodies)
        ]


def _get_written(step: Instruction) -> set[int]:
    found = re.match(r"(\S*) +(?:P\d, )?R(\d+),", step.rest)
    if not found:
        return set()
    width = 4 if ".128" in found[1] else 2 if re.search(r"\.(64|WIDE)", found[1]) else 1
    return set(range(int(found[2]), int(found[2]) + width))


def _reach(starts: Iterable[int], edges: Mapping[int, list[int]], avoided: int) -> set[int]:
    found, pending = {avoided}, list(starts)
    while pending:
        if (place := pending.pop()) not in found:
            found.add(place)
            pending += edges[place]
    return found - {avoided}


def run(*command: str | Path) -> str:
    """Everything that a toolkit program prints."""
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout + done.stderr


def assemble(ptx: str, kernel: str, chip: str) -> Assembly:
    with tempfile.TemporaryDirectory() as scratch:
        source, cubin = Path(scratch, "kernel.ptx"), Path(scratch, "kernel.cubin")
        source.write_text(ptx)
        log = run("ptxas", "-v", f"-arch={chip}", f"--entry={kernel}", source, "-o", cubin)
        listing = run("nvdisasm", "--print-code", cubin)

    code: list[Instruction] = []
    labels = {}
    for line in LINE.finditer(listing):
        if line["label"]:
            labels[line["label"]] = len(code)
            continue
        opcode = line["opcode"]
        target = re.search(r"\.L_x_\d+", line["rest"]) if opcode == "BRA" else None
        # A branch may also take its condition as an operand.
        is_certain = not line["guard"] and "," not in line["rest"]
        ends = is_certain and opcode in ("BRA", "EXIT", "RET")
        code.append(Instruction(opcode, line["rest"], target and target[0], not ends))

    # After the last instruction come a branch to itself and padding, which never run.
    while code[-1].opcode == "NOP":
        code.pop()
    if code[-1].opcode == "BRA":
        code.pop()
    return Assembly(code, labels, log)


def count(ptx: str, kernel: str, chip: str) -> Counts:
    """Every instruction of the kernel, cold paths and subroutines included."""
    assembly = assemble(ptx, kernel, chip)
    return Counts(len(assembly.code), assembly.registers, assembly.spilled_bytes)
