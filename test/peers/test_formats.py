"""`qview.load` and `dequantize` against each maker's own library, bit for bit."""

import subprocess
import sys

import format_makers
import numpy as np
import oracle
import pytest
import qview

#: These read FP4's code 8 as +0, and the OCP specification as -0.
WITHOUT_NEGATIVE_ZERO = {"modelopt nvfp4", "gguf MXFP4"}


@pytest.fixture(scope="module")
def checkpoints(tmp_path_factory):
    root = tmp_path_factory.mktemp("formats")
    subprocess.run([sys.executable, format_makers.__file__, root], check=True, cwd=root)
    return root


@pytest.mark.parametrize("title", format_makers.CASES)
def test_values_are_the_makers(title, checkpoints):
    folder = checkpoints / title
    assert (folder / "expected.npy").exists(), (folder / "failure.txt").read_text()
    tensors = qview.load(folder)
    assert not tensors.unsupported
    ((name, format),) = tensors.formats.items()
    assert format == title.partition(",")[0]

    # In the type that the library computes in.
    dtype = (folder / "dtype.txt").read_text()
    found, expected = tensors[name].dequantize(dtype), np.load(folder / "expected.npy")
    assert np.isfinite(expected).all() and len(np.unique(expected)) > 16
    if format in WITHOUT_NEGATIVE_ZERO:
        found = found + np.float32(0)
    oracle.assert_same_bits(found, expected.astype(found.dtype))
