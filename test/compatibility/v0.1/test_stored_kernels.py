"""PTX, a manifest and a cache, as version 0.1 wrote them."""

import os
import shutil
import subprocess
from pathlib import Path

import hosts
import numpy as np
import oracle
import pytest

HERE = Path(__file__).parent
INPUTS = HERE / "Inputs/runtime"
PTX, MANIFEST = (INPUTS / "stored.ptx").read_text(), (INPUTS / "stored.json").read_text()

random = np.random.default_rng(0)
TENSOR = oracle.Tensor(
    oracle.FORMATS["mxfp4"],
    random.integers(16, size=256, dtype=np.uint8),
    oracle.round_to(2.0 ** np.arange(-4, 4), "float8_e8m0fnu"),
)
VALUES = TENSOR.dequantize("float32")


@pytest.fixture(scope="module")
def launch(tmp_path_factory):
    program = hosts.build_program(HERE / "c/stored.c", tmp_path_factory.mktemp("c") / "stored")

    def launch(*names, ptx=PTX, manifest=MANIFEST):
        data = TENSOR.packed().tobytes() + TENSOR.scales.tobytes()
        command = program, ptx, manifest, *names
        done = subprocess.run(command, input=data, capture_output=True, check=False)
        return done.stderr.decode() if done.returncode else np.frombuffer(done.stdout, np.float32)

    return launch


def test_a_kernel(launch):
    oracle.assert_same_bits(launch("read"), VALUES)


@pytest.mark.parametrize("variant", ["tma", "direct", "general"])
def test_a_function(launch, variant):
    oracle.assert_same_bits(launch("triple", variant), 3 * VALUES)


def test_as_an_editor_saves_them(launch):
    ptx, manifest = ("\ufeff" + text.replace("\n", " \r\n") for text in (PTX, MANIFEST))
    oracle.assert_same_bits(launch("triple", "tma", ptx=ptx, manifest=manifest), 3 * VALUES)


def test_an_unknown_field_is_ignored_and_a_later_version_refused(launch):
    hinted = MANIFEST.replace('"version": 1', '"hint": [], "version": 1')
    assert hinted != MANIFEST
    oracle.assert_same_bits(launch("read", manifest=hinted), VALUES)
    later = MANIFEST.replace('"version": 1', '"version": 1000')
    assert "upgrade QView" in launch("read", manifest=later)


def test_the_cache_of_another_build_is_left_alone_until_its_room_is_needed(tmp_path):
    """The entries are those of the first run below, by the compiler of that day."""
    cache = Path(shutil.copytree(INPUTS / "cache", tmp_path / "cache"))
    entries = {path: path.read_bytes() for path in cache.iterdir()}
    np.save(tmp_path / "x.npy", np.int32([1, 2]))

    def add(*flags, **variables):
        command = hosts.ROOT / "build/bin/qview-run", "-", "--entry=add", "--grid=1", "--block=2"
        environment = os.environ | {"QVIEW_DEVICE": "sim", "QVIEW_CACHE_DIR": cache} | variables
        words = *flags, "x.npy", "7", "out=y.npy"
        source = (INPUTS / "flags.mlir").read_text()
        hosts.run(*command, *words, input=source, cwd=tmp_path, env=environment)
        assert np.load(tmp_path / "y.npy").tolist() == [8, 9]

    add()
    assert entries and {path: path.read_bytes() for path in entries} == entries
    add("--portable", QVIEW_CACHE_BYTES="1")
    assert not any(path.exists() for path in entries)
