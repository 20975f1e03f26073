"""What users can reach without an underscore is in the API reference, and so on purpose."""

import inspect
import re

import numpy as np
import pytest
import qview
from references.common import ROOT

REFERENCE = (ROOT / "docs/reference/python.md").read_text("utf-8")
CLASSES = [name for name in qview.__all__ if inspect.isclass(getattr(qview, name))]


def visible(names):
    return {name for name in names if not name.startswith("_")}


def listed(name):
    section = REFERENCE.split(f"### `qview.{name}`\n")[1].split("\n### ")[0]
    return set(re.findall(r"^(?:- `|#### `\w+\.)(\w+)", section, re.M))


def test_the_package():
    assert visible(dir(qview)) == set(qview.__all__)
    others = (value for name, value in vars(qview).items() if visible([name]) - {*qview.__all__})
    assert all(inspect.ismodule(v) and v.__name__.startswith("qview.") for v in others)


@pytest.mark.parametrize("name", CLASSES)
def test_a_class(name):
    cls = getattr(qview, name)
    promised = {member for base in cls.__bases__ for member in dir(base)}
    assert visible(dir(cls)) - promised <= listed(name)
    assert cls.__module__ == "qview" and not issubclass(cls, tuple)


def test_objects(tmp_path):
    array = np.zeros((4, 16), np.uint8)
    qview.save(tmp_path, {"a": array})
    kernel = qview.compile("gpu.module @m { gpu.func @k() kernel { gpu.return } }")
    w = qview.QuantizedTensor(array, 1.0, qview.Scheme("uint8"), array.shape)
    made = [kernel, kernel.key, w, w.scheme, qview.Packing(8), qview.Schedule("mma"), qview.e2m3]
    for value in *made, qview.load(tmp_path), qview.TensorMap.tiled(array, (4, 16)):
        assert visible(vars(value)) <= listed(type(value).__name__)
