"""The version of the dialect's bytecode."""

import subprocess
from pathlib import Path

QVIEW_OPT = Path(__file__).parents[2] / "build/bin/qview-opt"
SOURCE = b"""
func.func @widen(%x: f6E2M3FN) -> f32 {
  %y = qview.convert %x : f6E2M3FN to f32
  return %y : f32
}"""


def run(source, *flags):
    return subprocess.run([QVIEW_OPT, *flags], input=source, capture_output=True)


def version_section(version):
    """Its id, its length and the version; a small number n is the byte 2n + 1."""
    return bytes([7, 3, 2 * version + 1])


def test_a_newer_version_is_refused():
    stored = run(SOURCE, "--emit-bytecode").stdout
    assert stored.count(version_section(1)) == 1
    assert b"qview.convert" in run(stored).stdout
    refused = run(stored.replace(version_section(1), version_section(2)))
    assert refused.returncode == 1
    assert b"has version 2 of the qview dialect" in refused.stderr
    assert b"upgrade QView" in refused.stderr
