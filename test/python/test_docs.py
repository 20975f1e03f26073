"""Runs the examples: the files in examples/, and the python blocks of the manual."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from manual import python_blocks

ROOT = Path(__file__).parents[2]
PAGES = [page for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")] if python_blocks(page)]


def run(script, folder):
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    subprocess.run([sys.executable, script], cwd=folder, env=environment, check=True)


def test_the_manual_has_examples():
    assert {ROOT / "README.md", ROOT / "docs/python.md"} <= set(PAGES)


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_page(page, tmp_path):
    script = tmp_path / f"{page.name}.py"
    script.write_text(python_blocks(page), encoding="utf-8")
    run(script, tmp_path)


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_example(script, tmp_path):
    run(script, tmp_path)
