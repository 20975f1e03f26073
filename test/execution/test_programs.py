"""The first of the generated programs, and the command that runs more."""

import os
import signal
import subprocess
import sys

import programs
import pytest
from harness import THOROUGH
from programs.runner import Outcome, run_all


@pytest.mark.parametrize(
    "number", range(4000 if THOROUGH else 140), ids=lambda n: f"{n}-{programs.family_of(n)}"
)
def test_program(number):
    program = programs.draw(number)
    print(program)
    program.run(number)


def test_another_process_draws_the_same_program():
    command = [sys.executable, "-m", "programs", "--show", "2"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONHASHSEED": "1"}
    shown = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert shown.stdout == f"{programs.draw(2)}\n"


def die_at_one(number):
    if number == 1:
        signal.raise_signal(signal.SIGKILL)
    return Outcome(number, "", 0.0)


def test_a_crash_costs_one_program():
    outcomes = run_all(range(3), jobs=1, attempt=die_at_one)
    assert ["crashed" in outcome.failure for outcome in outcomes] == [False, True, False]
