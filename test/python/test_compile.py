import copy
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import qview
from python_kernels import AFFINE, READ

MXFP4 = qview.Scheme.named("mxfp4").mlir
SOURCE = READ.format(view=f"!qview.quantized_view<?xf16, {MXFP4}, #qview.known_scale<none>>")


def in_new_process(code, **environment):
    """Runs code with `qview` imported and `source` defined, and gives what it prints."""
    program = f"import sys, qview\nsource = sys.stdin.read()\n{code}"
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **environment}
    command = [sys.executable, "-c", program]
    return subprocess.check_output(command, input=SOURCE, text=True, env=environment).strip()


def test_ptx_and_manifest():
    kernel = qview.compile(SOURCE, chip="sm_89")
    assert ".target sm_89" in kernel.ptx and ".entry read(" in kernel.ptx
    assert [entry["name"] for entry in kernel.manifest["kernels"]] == ["read"]


def test_an_error_keeps_its_place():
    source = SOURCE.replace("%t, %c32", "%t, %nothing")
    with pytest.raises(qview.CompileError, match=r"read.mlir:7:25: error: .*undeclared") as caught:
        qview.compile(source, source_name="read.mlir")
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert isinstance(error, qview.Error)
        assert (error.file, error.line, error.column) == ("read.mlir", 7, 25)
        assert "undeclared" in error.diagnostics[0].message


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (SOURCE, {"chip": "sm_75"}, "sm_75"),
        (SOURCE, {"chip": 90}, "chip: expected a str, got int"),
        (SOURCE, {"chip": "sm_80\0"}, "NUL"),
        (SOURCE.encode(), {}, "source: expected MLIR text or a qview.ir.Module, got bytes"),
    ],
)
def test_refusals(source, options, message):
    with pytest.raises(qview.Error, match=message):
        qview.compile(source, **options)


def test_text_as_an_editor_saves_it():
    saved = "\ufeff" + SOURCE.replace("\n", "\r\n")
    assert qview.compile(saved).key == qview.compile(SOURCE).key


def test_a_key_is_a_value():
    key = qview.compile(SOURCE, chip="sm_90a").key
    renamed = qview.compile(SOURCE.replace("%x", "%values"), chip="sm_90a").key
    assert len({key, renamed, copy.copy(key), pickle.loads(pickle.dumps(key))}) == 1
    assert "sm_90a" in str(key) and "f4E2M1FN" in repr(key)
    printed = in_new_process("key = qview.compile(source, 'sm_90a').key; print(hash(key), key)")
    assert printed == f"{hash(key)} {key}".strip()


def test_a_key_follows_the_code():
    kernels = [
        qview.compile(SOURCE, "sm_90a"),
        qview.compile(SOURCE, "sm_80"),
        qview.compile(SOURCE, "sm_90a", portable=True),
        qview.compile(SOURCE, "sm_90a", line_info=True),
        qview.compile(SOURCE.replace("<none>", "<whole>"), "sm_90a"),
        qview.compile(SOURCE.replace("f16", "bf16"), "sm_90a"),
    ]
    assert len({kernel.key for kernel in kernels}) == len(kernels)


def test_the_caches():
    code = "print(*(qview.compile(source, cache=on).origin for on in (True, True, False)))"
    assert in_new_process(code) == "compiler memory compiler"
    assert in_new_process(code) == "disk memory compiler"


def test_dump(tmp_path):
    ptx = in_new_process("print(qview.compile(source).ptx)", QVIEW_DUMP=str(tmp_path / "dump"))
    [dumped] = (tmp_path / "dump").rglob("*.ptx")
    assert dumped.read_text().strip() == ptx
    assert len(list((tmp_path / "dump").rglob("*.mlir"))) > 1


def test_compiling_imports_neither_numpy_nor_the_mlir_bindings():
    code = "qview.compile(source); print(sorted({'numpy', 'qview.ir'} & set(sys.modules)))"
    assert in_new_process(code) == "[]"


def test_threads():
    sources = [SOURCE, AFFINE] * 4
    with ThreadPoolExecutor(4) as pool:
        texts = list(pool.map(lambda source: qview.compile(source, cache=False).ptx, sources))
    assert texts == [qview.compile(source).ptx for source in sources]
