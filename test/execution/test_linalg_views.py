"""`--qview-to-linalg` on views and memrefs, run on this processor."""

import numpy as np
import oracle
import pytest
from harness import THOROUGH, View, cpu, random_tensor, unwritten
from harness.formats import choose, random_format
from harness.functions import stored_parts
from harness.layouts import HOLE, Chain
from harness.products import random_activations, random_weights
from oracle import FORMATS


def compile_main(parameters, body):
    text = f"func.func @main({parameters}) {{\n{body}\nreturn\n}}"
    print(text)
    return cpu.compile_for_cpu(cpu.qview_opt(text, "--qview-to-linalg").stdout)


def fields(tensor, view):
    """What the view becomes as an argument."""
    parts = stored_parts(tensor)
    if tensor.stored_scales:
        inner = stored_parts(tensor.stored_scales)
        parts["scales"] = inner.pop("values")
        parts |= {f"inner {name}": array for name, array in inner.items()}
    arguments = [np.ascontiguousarray(array) for array in parts.values()]
    if (factor := tensor.whole_scale or tensor.global_scale) is not None:
        arguments.append(np.array(factor, np.float32) if view.known == "none" else factor)
    return arguments + [n for n, fixed in zip(tensor.shape, view.shape, strict=True) if not fixed]


@pytest.mark.parametrize("seed", range(300 if THOROUGH else 16))
def test_dequantize_through_layouts(seed):
    random = np.random.default_rng([5, seed])
    shape = (int(random.integers(1, 6)), choose(random, [7, 45, 64]))
    format = random_format(random, 2)
    known = choose(random, ["none", "none", "whole", *["global"] * bool(format.global_op)])
    hidden = tuple(choose(random, [None, extent]) for extent in shape)
    view = View(format, choose(random, oracle.RESULTS), hidden, known)
    tensor = random_tensor(view, shape, seed)
    chain = Chain(random, np.arange(tensor.codes.size).reshape(shape))
    for _ in range(random.integers(1, 3)):
        chain.grow()
    make, type = chain.apply(str(view))
    out = f"memref<{'?x' * chain.elements.ndim}{view.type}>"
    main = compile_main(
        f"%source: {view}, %out: {out} {chain.parameters}",
        f"{make}\nqview.dequantize %view into %out : {type} into {out}",
    )
    found = unwritten(chain.elements.shape, view.result)
    main(*fields(tensor, view), found, *chain.operands, *chain.indices)
    expected = tensor.dequantize(view.result).ravel()[chain.elements]
    expected[chain.elements == HOLE] = 0
    oracle.assert_same_bits(found, expected)


def test_quantize_chooses_the_global_scale():
    values = random_activations((5, 72), "float32")
    expected = oracle.quantize_nvfp4(values)
    view = View(expected.format, "float32", (None, 72), writable=True)
    main = compile_main(
        f"%x: memref<?x72xf32>, %w: {view}",
        f"qview.quantize %x into %w : memref<?x72xf32> into {view}",
    )
    *wanted, rows = fields(expected, view)
    found = [np.zeros_like(array) for array in wanted]
    main(values, *found, rows)
    for arrays in zip(found, wanted, strict=True):
        np.testing.assert_array_equal(*arrays)


def test_matmul():
    tensor = random_weights(FORMATS["mxfp4"], (24, 72))
    view, matrix = View(tensor.format, shape=(None, None)), "memref<?x?xf16>"
    main = compile_main(
        f"%x: {matrix}, %w: {view}, %y: {matrix}",
        f"qview.matmul %x, %w into %y : {matrix}, {view} into {matrix}",
    )
    x, y = random_activations((3, 72), "float16"), unwritten((3, 24), "float16")
    main(x, *fields(tensor, view), y)
    oracle.assert_product(y, x, tensor.dequantize("float32"))
