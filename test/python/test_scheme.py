import copy
import pickle

import ml_dtypes
import numpy as np
import pytest
import qview
from qview import Scheme


@pytest.mark.parametrize(
    ("scheme", "text"),
    [
        (Scheme.named("mxfp6_e2m3"), "f6E2M3FN, block = [32], scale = f8E8M0FNU"),
        (Scheme.named("nvfp4"), "f4E2M1FN, block = [16], scale = f8E4M3FN, global = mul"),
        (Scheme("int4", (1, 128), "float16"), "si4, block = [1, 128], scale = f16"),
        (Scheme("uint2", (1, None), "bfloat16"), "ui2, block = [1, ?], scale = bf16"),
        (Scheme("float8_e5m2", global_op="div"), "f8E5M2, scale = f32, global = div"),
    ],
)
def test_mlir_spelling(scheme, text):
    assert scheme.mlir == f"#qview.scheme<{text}>"


def test_spellings_of_one_scheme_are_equal():
    spellings = [
        Scheme(element="int4", block=(1, None), scale="float16"),
        Scheme(ml_dtypes.int4, [1, -1], np.float16),
        Scheme(np.dtype(ml_dtypes.int4), np.array([1, -1]), np.dtype("f2")),
    ]
    spellings += [copy.deepcopy(spellings[0]), pickle.loads(pickle.dumps(spellings[0]))]
    spellings.append(eval(repr(spellings[0])))
    assert len(set(spellings)) == 1
    assert spellings[0] != Scheme("int4", (None, 1), "float16")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"element": "int3"}, "element: expected one of 'float4_e2m1fn', .*; got 'int3'"),
        ({"scale": "int8"}, "scale: expected one of .*; got 'int8'"),
        ({"block": (1, 0)}, "block: expected at least 1, got 0"),
        ({"block": 2.5}, "block: expected an integer, got 2.5"),
        ({"block": "32"}, "block: expected an integer, got '32'"),
        ({"block": {1, 32}}, "block: expected a list or a tuple, got set"),
        ({"block": b"32"}, "block: expected a list or a tuple, got bytes"),
        ({"element": "uint2", "table": {0: 1, 1: 5, 2: 7, 3: 9}}, "table: .* got dict"),
        ({"block": (1,) * 6}, "block: expected at most 5 extents"),
        ({"global_op": "add"}, "global_op: expected one of None, 'mul', 'div'; got 'add'"),
    ],
)
def test_refusals(fields, message):
    with pytest.raises(qview.ArgumentError, match=message):
        Scheme(**{"element": "int4", **fields})


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(qview.Error, match=r"'mxfp6_e2m3'.*got 'mxfp6'. Others take a Scheme"):
        Scheme.named("mxfp6")
