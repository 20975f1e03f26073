"""`qview.save`: what it writes comes back whole, and a failure loses nothing."""

import json
import os
import re
import signal
import subprocess
import sys
import weakref

import gguf
import ml_dtypes
import numpy as np
import oracle
import pytest
import qview
import safetensors
import safetensors.numpy

DATA = np.random.default_rng(0).normal(size=(16, 64)).astype(np.float32)


def mxfp4(data=DATA):
    codes = oracle.quantize_mx(data, oracle.FORMATS["mxfp4"])
    return qview.QuantizedTensor(oracle.pack(codes.codes, 4), codes.scales, "mxfp4", data.shape)


def nested():
    inner = qview.quantize(np.abs(DATA[:, :2]), qview.Scheme("uint8", 2, offset="float32"))
    scheme = qview.Scheme("uint2", 32, inner.scheme, table=[-1, -0.0, 0.5, 1])
    return qview.quantize(DATA, scheme, scales=inner)


def snapshot(folder):
    return {p.relative_to(folder): p.is_file() and p.read_bytes() for p in folder.rglob("*")}


def run(program, *args):
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    command = [sys.executable, "-c", "import os, sys, numpy as np, qview\n" + program, *args]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture
def file(folder):
    return folder / "w.safetensors"


KINDS = {
    "mxfp6": lambda: qview.quantize(DATA[:, :45], "mxfp6_e2m3"),
    "two levels": lambda: qview.quantize(DATA, "nvfp4"),
    "a loaded divisor": lambda: qview.QuantizedTensor(
        DATA.astype(ml_dtypes.float8_e4m3fn),
        np.float32(3),
        qview.Scheme("float8_e4m3fn", global_op="div"),
        DATA.shape,
        np.array(7, np.float32),
    ),
    "whole scale": lambda: qview.QuantizedTensor(
        mxfp4().values, None, "mxfp4", DATA.shape, whole_scale=0.1
    ),
    "whole scale beside packed scales": lambda: qview.QuantizedTensor(
        mxfp4().values,
        np.zeros(4, np.uint8),
        "mxfp4",
        DATA.shape,
        whole_scale=0.1,
        packing={"scales": qview.Packing(0, 8)},
    ),
    "zeros and a packing": lambda: qview.quantize(
        DATA, qview.Scheme("uint4", (1, None)), packing=qview.Packing.along(0, DATA.shape, 4)
    ),
    "table, offsets and quantized scales": nested,
    "repacked": lambda: mxfp4().repack("bfloat16"),
    "layouts": lambda: mxfp4()[::-3, 5:].T[[3, 1, 3]].reshape(-1),
    "three axes": lambda: mxfp4(DATA.reshape(2, 8, 64)),
    "empty": lambda: qview.quantize(DATA[:0], "mxfp4"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_tensor_comes_back(kind, file):
    w = KINDS[kind]()
    qview.save(file, iter([("w", w)]))
    ((name, again),) = qview.load(file).items()
    assert (name, again.mlir_type(), again.nbytes) == ("w", w.mlir_type(), w.nbytes)
    oracle.assert_same_bits(again.dequantize(), w.dequantize())


@pytest.mark.parametrize("given_as", [dict, lambda arrays: iter(arrays.items())])
def test_arrays_come_back(given_as, file):
    dtypes = (bool, "i1", "u2", "i8", "f2", "f8", ">f4", "c8", ml_dtypes.bfloat16)
    dtypes += (ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, ml_dtypes.float8_e8m0fnu)
    arrays = {str(np.dtype(dtype)): np.abs(DATA[0, :3] * 9).astype(dtype) for dtype in dtypes}
    arrays |= {"strided": DATA.T[::-2], "empty": DATA[:0], "scalar": np.int16(7)}
    arrays |= {'名前 "\n': np.broadcast_to(DATA[0], (3, 64))}
    qview.save(file, given_as(arrays), metadata={"author": "Zoë"})
    again = qview.load(file)
    assert again.keys() == arrays.keys() and again.metadata["author"] == "Zoë"
    for name, array in arrays.items():
        assert (again[name].dtype.name, again[name].shape) == (array.dtype.name, array.shape)
        assert np.array_equal(again[name], array)


def test_the_file_is_as_the_manual_specifies(file):
    """A file of version 1 has to open for good, so this one is spelled out."""
    entry = {
        "scheme": {"element": "int4", "block": [2], "scale": "float16"},
        "shape": [1, 4],
        "layouts": [["permute", 1, 0]],
        "arrays": {"values": "w.values", "scales": "w.scales"},
    }
    arrays = {"w.values": np.uint8([[0x21, 0xF3]]), "w.scales": np.float16([[0.5, 2]])}
    described = {"version": 1, "tensors": {"w": entry}}
    safetensors.numpy.save_file(arrays, file, {"qview": json.dumps(described)})
    w = qview.load(file)["w"]
    assert w.dequantize().tolist() == [[0.5], [1], [6], [-2]]

    qview.save(file, {"w": w})
    with safetensors.safe_open(file, "numpy") as written:
        assert json.loads(written.metadata()["qview"]) == described
        assert {name: written.get_tensor(name).tolist() for name in written.offset_keys()} == {
            name: array.tolist() for name, array in arrays.items()
        }


def test_scales_between_the_codes_are_stored_once(folder, file):
    kind, data = gguf.GGMLQuantizationType.Q4_1, np.tile(DATA, (64, 1))
    records = gguf.quantize(data, kind)
    writer = gguf.GGUFWriter(folder / "w.gguf", "llama")
    writer.add_tensor("w", records, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    qview.save(file, qview.load(folder / "w.gguf"))
    assert qview.load(file)["w"].nbytes == records.nbytes > file.stat().st_size - 1000
    oracle.assert_same_bits(qview.load(file)["w"].dequantize(), gguf.dequantize(records, kind))


def save_changed(file, change):
    w = qview.quantize(DATA, qview.Scheme("int4", 32))
    qview.save(file, {"w": w, "other": w, "plain": DATA})
    described = json.loads(qview.load(file).metadata["qview"])
    change(described)
    arrays = safetensors.numpy.load(file.read_bytes())
    safetensors.numpy.save_file(arrays, file, {"qview": json.dumps(described)})
    return w


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.update(version=2, tensors=None), "version 2 .* up to version 1; upgrade"),
        (lambda d: d.pop("version"), "metadata is damaged"),
        (lambda d: d.update(tensors=[]), "metadata is damaged"),
    ],
)
def test_a_newer_or_damaged_description_is_refused(change, message, file):
    save_changed(file, change)
    with pytest.raises(qview.CheckpointError, match=f"w.safetensors: .*{message}"):
        qview.load(file)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"arrays": []}, "does not list its arrays"),
        ({"arrays": {"values": "w.values", "scales": "s"}}, "its array s is missing"),
        ({"shape": [16, 96]}, "values.*expected shape"),
        ({"scheme": {"element": "int3", "scale": "float32"}}, "element: expected one of"),
        ({"layout": [["permute", 1, 0]]}, "a key of the description: .* got 'layout'"),
        ({"layouts": [["slice", 0, 0, -1, 64, 1, 1]]}, "sizes: expected at least 0"),
    ],
)
def test_a_damaged_entry_does_not_block_the_rest(change, message, file):
    w = save_changed(file, lambda described: described["tensors"]["w"].update(change))
    tensors = qview.load(file)
    assert np.array_equal(tensors["other"].values, w.values)
    assert np.array_equal(tensors["plain"], DATA)
    assert list(tensors.unsupported) == ["w"]
    with pytest.raises(qview.CheckpointError, match=f"w.safetensors: w: .*{message}"):
        tensors["w"]


@pytest.mark.parametrize(
    ("tensors", "message"),
    [
        ([("w", mxfp4()), ("w.scales", DATA)], "w.scales: it needs the name .* earlier tensor w"),
        ([("w.values", DATA), ("w", mxfp4())], "w: it needs the name w.values"),
        ([("w", DATA), ("w", mxfp4())], "it needs the name w,"),
        ({"__metadata__": DATA}, "header"),
        ({"w": [1.0]}, "w: expected a QuantizedTensor or an array, got list"),
        ({"w": DATA.astype(ml_dtypes.float4_e2m1fn)}, "w: safetensors has no dtype float4"),
        ({"w": np.array(["text"])}, "w: safetensors has no dtype"),
        ({3: DATA}, "names that are text"),
        ({"\ud800": DATA}, "names that are text"),
        (mxfp4(), "expected a mapping"),
        (DATA, "expected a mapping"),
    ],
)
def test_bad_tensors_are_refused(tensors, message, folder):
    with pytest.raises(qview.Error, match=message):
        qview.save(folder / "new/model", tensors, shard_bytes=1)
    assert snapshot(folder) == {}


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("w.gguf", {}, "expected a .safetensors file or a folder"),
        ("w.safetensors", {"config": {}}, "expected a folder"),
        ("w.safetensors", {"format": "compressed-tensors"}, "expected a folder"),
        ("w", {"format": "awq"}, "format"),
        ("w", {"metadata": {"steps": 3}}, "metadata"),
        ("w", {"config": {"steps": {3}}}, "config"),
    ],
)
def test_bad_options_are_refused(name, options, message, folder):
    with pytest.raises(qview.ArgumentError, match=message):
        qview.save(folder / name, {"w": DATA}, **options)
    assert snapshot(folder) == {}


def test_unsupported_tensors_are_not_dropped_in_silence(file):
    header = json.dumps({"x": {"dtype": "F6_E2M3", "shape": [4], "data_offsets": [0, 3]}}).encode()
    file.write_bytes(len(header).to_bytes(8, "little") + header + b"abc")
    with pytest.raises(qview.CheckpointError, match="'x', would be lost"):
        qview.save(file, qview.load(file))
    assert file.read_bytes().endswith(b"abc")


def test_a_folder_has_shards_and_keeps_its_other_files(folder):
    (folder / "tokenizer.json").write_text("{}")
    tensors = {"a": DATA, "b": mxfp4(), "c": DATA + 1, "d": DATA + 2}
    config = {"model_type": "llama", "quantization_config": {"quant_method": "awq"}}
    qview.save(folder, tensors, config=config, shard_bytes=DATA.nbytes)
    index = json.loads((folder / "model.safetensors.index.json").read_text())
    places = {"a": 1, "b.values": 2, "b.scales": 2, "c": 2, "d": 3}
    assert index["weight_map"] == {
        k: f"model-0000{n}-of-00003.safetensors" for k, n in places.items()
    }
    again = qview.load(folder)
    assert again.keys() == tensors.keys() and again.config == {"model_type": "llama"}

    qview.save(folder, again)
    assert sorted(os.listdir(folder)) == ["config.json", "model.safetensors", "tokenizer.json"]
    for loaded in again, qview.load(folder):
        assert np.array_equal(loaded["d"], DATA + 2) and loaded.config == {"model_type": "llama"}
        assert np.array_equal(loaded["b"].values, mxfp4().values)


def test_saving_over_the_mapped_file(file):
    qview.save(file, {"w": mxfp4(), "x": DATA})
    file.chmod(0o640)
    first = qview.load(file)
    qview.save(file, {"a": -DATA, **first}, metadata=first.metadata)
    second = qview.load(file)
    assert second.keys() == {"a", "w", "x"} and file.stat().st_mode & 0o777 == 0o640
    for loaded in first, second:
        assert np.array_equal(loaded["x"], DATA)
        assert np.array_equal(loaded["w"].values, mxfp4().values)


def test_a_new_file_has_the_usual_mode(folder, file):
    qview.save(file, {"x": DATA})
    (folder / "usual").touch()
    assert file.stat().st_mode == (folder / "usual").stat().st_mode


def test_pairs_are_dropped_before_the_next_is_made(file):
    made = []

    def make(place):
        assert all(earlier() is None for earlier in made)
        made.append(weakref.ref(array := DATA + place))
        return array

    qview.save(file, ((str(place), make(place)) for place in range(3)))
    assert np.array_equal(qview.load(file)["2"], DATA + 2)


@pytest.mark.parametrize("name", ["w.safetensors", "model"])
def test_an_interruption_at_any_step_leaves_the_old_one(name, folder, monkeypatch):
    options = {"config": {"new": False}, "shard_bytes": 1} if name == "model" else {}
    qview.save(folder / name, {"a": DATA, "b": DATA}, **options)
    before, replace = snapshot(folder), os.replace

    def interrupted():
        yield "a", -DATA
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        qview.save(folder / name, interrupted(), **options)
    assert snapshot(folder) == before

    # A folder has 4 files to move out and 5 to move in.
    for last in range(9 if options else 1):
        steps = iter(range(100))

        def failing(*paths, steps=steps, last=last):
            if next(steps) == last:
                raise KeyboardInterrupt
            replace(*paths)

        monkeypatch.setattr(os, "replace", failing)
        with pytest.raises(KeyboardInterrupt):
            qview.save(folder / name, dict.fromkeys("abc", -DATA), **options)
        assert snapshot(folder) == before


def test_no_mixture_of_two_models_ever_opens(folder, monkeypatch):
    """What a kill between any two moves would leave."""
    qview.save(folder, {"a": DATA, "b": DATA}, config={"sign": 1}, shard_bytes=1)
    replace, seen = os.replace, []

    def watched(*paths):
        replace(*paths)
        try:
            loaded = qview.load(folder)
        except qview.CheckpointError:
            return
        seen.append((loaded.config, {name: x[0, 0] / DATA[0, 0] for name, x in loaded.items()}))

    monkeypatch.setattr(os, "replace", watched)
    qview.save(folder, {"a": -DATA, "b": -DATA}, config={"sign": -1}, shard_bytes=1)
    assert seen == [({"sign": -1}, {"a": -1, "b": -1})]


@pytest.mark.parametrize("name", ["w.safetensors", "model"])
def test_a_killed_process_leaves_the_old_one(name, folder):
    qview.save(folder / name, {"old": DATA})
    program = """
def tensors():
    yield from (("a", np.ones(9)), ("b", np.ones(9)))
    os.kill(os.getpid(), 9)
qview.save(sys.argv[1], tensors(), shard_bytes=1)"""
    assert run(program, folder / name).returncode == -signal.SIGKILL
    assert np.array_equal(qview.load(folder / name)["old"], DATA)
    assert len(list(folder.rglob(".qview-*"))) == 1
    qview.save(folder / name, {"new": DATA})
    assert list(folder.rglob(".qview-*")) == []


#: `fork` runs a function in a child process, and `save` gives every part of a model one number.
MODELS = """
import qview._checkpoints.writing.shard, qview._checkpoints.loading
folder = sys.argv[1]

def fork(body, *args):
    if child := os.fork():
        return child
    body(*args)
    os._exit(0)

def save(number):
    tensors = dict.fromkeys("abc", np.full(9, number))
    qview.save(folder, tensors, config={"number": number}, shard_bytes=1)

def load():
    found = qview.load(folder)
    (number,) = {found.config["number"], *(found[name][0] for name in "abc")}
    return number

def hidden():
    return [name for name in os.listdir(folder) if name.startswith(".")]
"""


def test_a_kill_at_any_step_loses_nothing_and_the_next_save_cleans_up(folder):
    program = """
import glob, itertools, shutil

def save_until(last):
    steps = itertools.count()
    changes = ("os.mkdir", "os.rename", "os.remove", "os.rmdir", "fcntl.flock")
    sys.addaudithook(lambda e, _: e in changes and next(steps) == last and os.kill(os.getpid(), 9))
    save(2)

outcomes = ""
for last in itertools.count():
    save(1)
    assert hidden() == []
    if (status := os.waitpid(fork(save_until, last), 0)[1]) == 0:
        break
    assert status == 9
    try:
        outcomes += str(load())
    except qview.CheckpointError:
        # The manual's way back to the old model.
        shutil.copytree(folder, copy := f"{folder}-{last}")
        for file in glob.glob(f"{copy}/.qview-old-*/*"):
            os.replace(file, f"{copy}/{os.path.basename(file)}")
        assert [x[0] for x in qview.load(copy).values()] == [1, 1, 1]
        outcomes += "-"
print(outcomes)"""
    done = run(MODELS + program, folder)
    assert re.fullmatch(r"1+-+2+\n", done.stdout), done.stderr


def test_eight_processes_leave_one_whole_model(folder):
    program = """
import time

def save_slowly(number):
    sys.addaudithook(lambda event, _: event == "os.rename" and time.sleep(0.001))
    for _ in range(3):
        save(number)

children = [fork(save_slowly, number) for number in range(8)]
assert [os.waitpid(child, 0)[1] for child in children] == [0] * 8
assert load() in range(8)
assert hidden() == []"""
    done = run(MODELS + program, folder)
    assert done.returncode == 0, done.stderr


def test_a_live_writers_files_are_left_alone(folder, file):
    def tensors():
        yield "a", DATA
        qview.save(folder / "other.safetensors", {"x": DATA})
        yield "b", -DATA

    qview.save(file, tensors())
    assert np.array_equal(qview.load(file)["a"], DATA)


def test_a_load_does_not_mix_in_a_model_that_is_saved_meanwhile(folder, monkeypatch):
    qview.save(folder, {"a": DATA, "b": DATA}, shard_bytes=1)
    safe_open = safetensors.safe_open

    def open_after_a_save(file, framework):
        if "00002-of" in file.name:
            qview.save(folder, {"a": -DATA, "b": -DATA}, shard_bytes=1)
        return safe_open(file, framework)

    monkeypatch.setattr(safetensors, "safe_open", open_after_a_save)
    with pytest.raises(qview.CheckpointError, match="replaced while it was being opened"):
        qview.load(folder)


@pytest.mark.parametrize("tensors", ["dict(x=np.ones(9999))", "[('x', np.ones(9999))]"])
def test_running_out_of_room_leaves_the_old_file(tensors, folder, file):
    qview.save(file, {"old": DATA})
    before = snapshot(folder)
    program = f"""
import resource
resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999))
qview.save(sys.argv[1], {tensors})"""
    last_line = run(program, file).stderr.splitlines()[-1]
    assert f"CheckpointError: {file}: cannot be written" in last_line and "too large" in last_line
    assert snapshot(folder) == before


@pytest.mark.parametrize(
    ("tensors", "message"),
    [
        (lambda: {"w": mxfp4()}, 'ends in ".weight"'),
        (lambda: {"a.weight": mxfp4().T}, "no transpose"),
        (lambda: {"a.weight": mxfp4(DATA[:, :48])}, "whole blocks of 32"),
        (lambda: {"a.weight": nested()}, "takes MXFP4, NVFP4, or 4-bit integers"),
        (lambda: {"a.weight": mxfp4(), "a.weight_g_idx": DATA}, "needs the name a.weight_g_idx"),
    ],
)
def test_what_compressed_tensors_cannot_hold_is_refused(tensors, message, folder):
    with pytest.raises(qview.CheckpointError, match=message):
        qview.save(folder, tensors(), format="compressed-tensors")
    assert snapshot(folder) == {}
