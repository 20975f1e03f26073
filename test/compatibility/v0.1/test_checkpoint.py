"""A checkpoint as version 0.1 saved it. Never write its files again.

It has every key of the stored format. test/oracle drew its codes and scales, and computed the
values beside it.
"""

import shutil
from pathlib import Path

import numpy as np
import oracle
import pytest
import qview
import safetensors.numpy

CHECKPOINT = Path(__file__).parent / "Inputs/python/checkpoint"
VALUES = safetensors.numpy.load_file(CHECKPOINT.with_name("checkpoint-values.safetensors"))
QUANTIZED = sorted(VALUES.keys() - {"plain"})


def test_it_opens_whole():
    tensors = qview.load(CHECKPOINT)
    assert tensors.keys() == VALUES.keys() and not tensors.unsupported
    assert (tensors.config, tensors.metadata["release"]) == ({"model_type": "sample"}, "0.1")
    formats = dict.fromkeys(QUANTIZED, "qview") | {"zero_points": "qview, from awq int4"}
    assert tensors.formats == formats
    assert tensors["plain"].dtype.name == "bfloat16"
    oracle.assert_same_bits(tensors["plain"].astype(np.float32), VALUES["plain"])


@pytest.mark.parametrize("name", QUANTIZED)
def test_each_tensor_has_its_values(name):
    oracle.assert_same_bits(qview.load(CHECKPOINT)[name].dequantize("float32"), VALUES[name])


def test_a_shard_from_a_newer_version_is_refused(tmp_path):
    shard = shutil.copytree(CHECKPOINT, tmp_path / "copy") / "model-00002-of-00003.safetensors"
    shard.write_bytes(shard.read_bytes().replace(rb"version\":1", rb"version\":9"))
    with pytest.raises(qview.CheckpointError, match=f"{shard.name}: has version 9 .* upgrade"):
        qview.load(shard.parent)
