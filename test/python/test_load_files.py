"""Which files `qview.load` opens, and what it says about those that it cannot."""

import json
import os
import pickle
import struct
import subprocess
import sys
import zipfile

import gguf
import huggingface_hub
import ml_dtypes
import numpy as np
import pytest
import qview
import safetensors.numpy
from load_support import write_gguf, write_index, write_model, write_safetensors, write_shards
from oracle.formats import SAMPLES

A, B = np.arange(6, dtype=np.float32).reshape(2, 3), np.arange(4, dtype=np.int64)
LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n"


def refusal(path, **options):
    with pytest.raises(qview.CheckpointError) as caught:
        qview.load(path, **options)
    assert str(caught.value).isprintable()
    return str(caught.value)


def test_ordinary_tensors_are_mapped_and_read_only(tmp_path):
    arrays = {"a": A, "b": B, "half": A.astype(ml_dtypes.bfloat16), "mask": A > 2}
    arrays |= {"scalar": np.array(2.5, np.float16), "empty": A[:0]}
    safetensors.numpy.save_file(arrays, tmp_path / "my weights", {"format": "pt"})
    tensors = qview.load(str(tmp_path / "my weights"))
    assert (tensors.folder, tensors.config, tensors.metadata) == (tmp_path, {}, {"format": "pt"})
    assert list(tensors) == sorted(arrays) and not tensors.formats
    for name, array in arrays.items():
        np.testing.assert_array_equal(tensors[name], array, strict=True)
        assert not tensors[name].flags.writeable
    with pytest.raises(KeyError):
        tensors["c"]


def test_the_parts_of_a_weight_may_lie_in_different_shards(tmp_path):
    sample = SAMPLES["modelopt nvfp4"]()
    write_shards(tmp_path, [{name: array} for name, array in sample.arrays.items()])
    write_safetensors(tmp_path / "consolidated.safetensors", {"unlisted": A})
    for path in tmp_path, tmp_path / "model.safetensors.index.json":
        assert qview.load(path).formats == {"layer.weight": "modelopt nvfp4"}
        assert len(qview.load(path)) == 1


def test_a_folder_without_an_index(tmp_path):
    first, _ = write_shards(tmp_path, [{"a": A}, {"b": B}])
    (tmp_path / "model.safetensors.index.json").unlink()
    (tmp_path / f"._{first.name}").write_bytes(b"\0\5\26\7")
    assert list(qview.load(tmp_path)) == ["a", "b"]
    write_safetensors(tmp_path / "other.safetensors", {"a": A})
    assert f"other.safetensors: a: is also in {first.name}" in refusal(tmp_path)
    first.unlink()
    assert refusal(tmp_path) == f"{first}: this shard is missing"


def test_a_missing_shard(tmp_path):
    _, second = write_shards(tmp_path, [{"a": A}, {"b": B}])
    second.unlink()
    assert refusal(tmp_path).startswith(f"{second}: b: this shard is missing")


def test_a_shard_that_lacks_a_listed_tensor(tmp_path):
    (shard,) = write_shards(tmp_path, [{"a": A}])
    write_index(tmp_path, {"a": shard.name, "b": shard.name})
    tensors = qview.load(tmp_path)
    assert list(tensors) == ["a"]
    assert tensors.unsupported["b"].startswith(f"{shard}: b: the index lists it")


@pytest.mark.parametrize("shard", ["../a.safetensors", "..\\a.safetensors", "x/../../a", None])
def test_an_index_cannot_point_outside(shard, tmp_path):
    outside = write_safetensors(tmp_path / "a.safetensors", {"a": A})
    (tmp_path / "model").mkdir()
    write_index(tmp_path / "model", {"a": shard or str(outside)})
    assert "is outside the model's folder" in refusal(tmp_path / "model")


@pytest.mark.parametrize("places", [{}, [], {"a": 3}, {"a": ""}, {"a": "x\0"}, {"a": "x" * 5000}])
def test_a_damaged_index(places, tmp_path):
    write_index(tmp_path, places)
    assert str(tmp_path) in refusal(tmp_path)


@pytest.mark.parametrize("name", ["m.safetensors", "m.gguf"])
def test_every_truncation(name, tmp_path):
    write = write_gguf if name.endswith("gguf") else write_safetensors
    file = write(tmp_path / name, {"a": A, "b": B})
    whole = file.read_bytes()
    for size in range(len(whole)):
        file.write_bytes(whole[:size])
        message = refusal(file)
        assert message.startswith(f"{file}: ") and "truncated" in message, size
    assert message.startswith(f"{file}: b: the file is truncated")


@pytest.mark.parametrize("name", ["m.safetensors", "m.gguf"])
def test_a_changed_byte_gives_a_checkpoint_or_one_line(name, tmp_path):
    file = tmp_path / name
    if name.endswith("gguf"):
        write_gguf(file, {"a": A, "q": (np.zeros((2, 18), np.uint8), "Q4_0")})
    else:
        write_safetensors(file, {"a": A, "b": B})
    whole, refused = file.read_bytes(), 0
    for place in range(len(whole)):
        for byte in 0x39, 0xFF:
            file.write_bytes(whole[:place] + bytes([byte]) + whole[place + 1 :])
            try:
                qview.load(file)
            except qview.CheckpointError as error:
                refused += 1
                assert str(error).isprintable() and str(error).startswith(str(file))
    assert refused > 100


@pytest.mark.parametrize("name", ["model.safetensors", "m.gguf", "config.json"])
def test_a_git_lfs_pointer(name, tmp_path):
    if name == "config.json":
        write_safetensors(tmp_path / "model.safetensors", {"a": A})
    (tmp_path / name).write_text(LFS_POINTER)
    assert refusal(tmp_path).startswith(f"{tmp_path / name}: is a Git LFS pointer")


def test_pickles_are_refused(tmp_path):
    (tmp_path / "pytorch_model.bin").write_bytes(pickle.dumps({"a": A}))
    assert "pytorch_model.bin: is a pickle" in refusal(tmp_path)
    assert "pytorch_model.bin: is a pickle" in refusal(tmp_path / "pytorch_model.bin")
    with zipfile.ZipFile(tmp_path / "model.safetensors", "w") as archive:
        archive.write(tmp_path / "pytorch_model.bin", "archive/data.pkl")
    assert "model.safetensors: is a pickle" in refusal(tmp_path)


def test_a_header_whose_length_starts_like_a_pickle(tmp_path):
    header = json.dumps({"a": {"dtype": "U8", "shape": [1], "data_offsets": [0, 1]}}).ljust(0x280)
    (tmp_path / "m").write_bytes(struct.pack("<Q", 0x280) + header.encode() + b"\7")
    assert qview.load(tmp_path / "m")["a"] == 7


def test_paths_that_hold_no_checkpoint(tmp_path):
    assert refusal(tmp_path) == f"{tmp_path}: holds no .safetensors or .gguf file"
    assert refusal(tmp_path / "typo") == f"{tmp_path / 'typo'}: no such file or folder"
    (tmp_path / "page").write_text("<html>Please sign in</html>")
    assert "is neither a safetensors file nor a GGUF file" in refusal(tmp_path / "page")
    with pytest.raises(qview.ArgumentError, match="path: expected"):
        qview.load(3)


def test_an_unsupported_type_does_not_block_the_rest(tmp_path):
    arrays = {"a": A, "odd\n\x1b[0m": np.zeros(3, np.uint8)}
    types = {"odd\n\x1b[0m": {"dtype": "F6_E2M3", "shape": [4]}}
    file = write_safetensors(tmp_path / "m.safetensors", arrays, types=types)
    tensors = qview.load(file)
    assert list(tensors) == ["a"] and "odd\n\x1b[0m" not in tensors
    with pytest.raises(qview.CheckpointError) as caught:
        tensors["odd\n\x1b[0m"]
    assert str(caught.value) == f"{file}: odd\\n\\x1b[0m: the type F6_E2M3 is not supported"


def test_gguf_arrays_metadata_and_unsupported_types(tmp_path):
    half = A.astype(ml_dtypes.bfloat16)
    stored = {"k": (np.zeros((2, 144), np.uint8), "Q4_K"), "new": B, "a": A}
    file = write_gguf(tmp_path / "m.gguf", stored | {"half": (half.view(np.uint8), "BF16")})
    entry = b"new" + struct.pack("<IQ", 1, 4)
    file.write_bytes(file.read_bytes().replace(entry + b"\x1b", entry + b"\xc8"))
    tensors = qview.load(tmp_path)
    np.testing.assert_array_equal(tensors["a"], A, strict=True)
    np.testing.assert_array_equal(tensors["half"], half, strict=True)
    assert tensors.metadata == {"general.architecture": "llama", "llama.block_count": "7"}
    assert tensors.unsupported["k"].startswith(f"{file}: k: the type Q4_K is not supported")
    assert tensors.unsupported["new"] == f"{file}: new: the GGUF type 200 is not supported"


@pytest.mark.parametrize(
    ("version", "message"),
    [(1, "version 1 of GGUF, which is no longer read"), (99, "version 99 of GGUF, and the gguf")],
)
def test_gguf_of_another_version(version, message, tmp_path):
    file = write_gguf(tmp_path / "m.gguf", {"a": A})
    file.write_bytes(b"GGUF" + struct.pack("<I", version) + file.read_bytes()[8:])
    assert message in refusal(file)


@pytest.mark.parametrize("version", [2, 3])
def test_gguf_records_of_a_newer_version_are_not_misread(version, tmp_path):
    stored = {"q": (np.zeros((2, 18), np.uint8), "Q4_0"), "a": A}
    file = write_gguf(tmp_path / "m.gguf", stored, lambda w: w.add_quantization_version(version))
    tensors = qview.load(file)
    assert list(tensors) == (["a", "q"] if version == 2 else ["a"])
    assert version == 2 or "up to version 2; upgrade QView" in tensors.unsupported["q"]


def test_gguf_with_its_own_alignment(tmp_path):
    file = write_gguf(tmp_path / "m.gguf", {"a": A, "b": B}, lambda w: w.add_custom_alignment(256))
    np.testing.assert_array_equal(qview.load(file)["b"], B, strict=True)
    entry, damaged = (struct.pack("<IQ", gguf.GGMLQuantizationType.I64, at) for at in (256, 224))
    file.write_bytes(file.read_bytes().replace(entry, damaged))
    assert "b: the file is damaged: the offset 224 is not aligned to 256" in refusal(file)


@pytest.mark.parametrize("shape", [[0] * 65, [0, 1 << 63]], ids=["rank", "extent"])
def test_a_shape_beyond_numpy_does_not_block_the_rest(shape, tmp_path):
    arrays, types = {"odd": A[:0], "a": A}, {"odd": {"shape": shape}}
    tensors = qview.load(write_safetensors(tmp_path / "m.safetensors", arrays, types=types))
    assert list(tensors) == ["a"] and "NumPy cannot hold its shape" in tensors.unsupported["odd"]


def test_gguf_in_parts_and_among_others(tmp_path):
    first = write_gguf(tmp_path / "m-00001-of-00002.gguf", {"a": A})
    assert "m-00002-of-00002.gguf: this shard is missing" in refusal(first)
    write_gguf(tmp_path / "m-00002-of-00002.gguf", {"b": B})
    assert list(qview.load(first)) == list(qview.load(tmp_path)) == ["a", "b"]
    other = write_gguf(tmp_path / "other.gguf", {"a": A}, endianess=gguf.GGUFEndian.BIG)
    assert "holds several models; name one of m-00001" in refusal(tmp_path)
    assert "is big-endian" in refusal(other)


def test_gguf_with_one_name_twice(tmp_path):
    file = write_gguf(tmp_path / "m.gguf", {"first": A, "other": B})
    file.write_bytes(file.read_bytes().replace(b"other", b"first"))
    assert refusal(file) == f"{file}: first: the file has two tensors of this name"


def test_a_gguf_library_that_has_changed_inside(tmp_path, monkeypatch):
    monkeypatch.delattr(gguf.GGUFReader, "_build_tensors")
    assert "this release of the gguf library" in refusal(write_gguf(tmp_path / "m.gguf", {"a": A}))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_index_as_people_save_it(encoding, tmp_path):
    write_shards(tmp_path, [{"a": A}, {"b": B}])
    index = tmp_path / "model.safetensors.index.json"
    text = json.dumps(json.loads(index.read_text()), indent="\t")
    index.write_text(f"\n{text} \n\n", encoding, newline="\r\n")
    assert list(qview.load(tmp_path)) == ["a", "b"]


def test_a_missing_library_names_the_extra(tmp_path, monkeypatch):
    write_safetensors(tmp_path / "m.safetensors", {"a": A})
    monkeypatch.setitem(sys.modules, "safetensors", None)
    assert refusal(tmp_path).endswith("pip install 'qview[checkpoints]'")


def test_hugging_face_names(tmp_path, monkeypatch):
    def download(model, *, revision, allow_patterns, ignore_patterns):
        if (model, revision) != ("owner/name", "v2"):
            raise OSError("404 Client Error.\nMore about it.")
        listed = ["config.json", "m.safetensors", "m.gguf", "pytorch_model.bin", "x/m.safetensors"]
        fetched[:] = huggingface_hub.utils.filter_repo_objects(
            listed, allow_patterns=allow_patterns, ignore_patterns=ignore_patterns
        )
        return str(tmp_path)

    fetched = []
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    monkeypatch.chdir(tmp_path)
    write_safetensors(tmp_path / "m.safetensors", {"a": A})
    write_gguf(tmp_path / "m.gguf", {"b": B})
    assert list(qview.load("owner/name", revision="v2")) == ["a"]
    assert fetched == ["config.json", "m.safetensors"]
    assert list(qview.load("owner/name/m.gguf", revision="v2")) == ["b"]
    assert fetched == ["config.json", "m.gguf"]
    assert refusal("owner/name/n.gguf", revision="v2") == "owner/name: has no file n.gguf"
    assert refusal("owner/nmae").endswith("Hugging Face does not give it: 404 Client Error.")
    # A slip in a local path is not sent anywhere.
    (tmp_path / "models").mkdir()
    for slip in "models/typo", "typo", "typo/m.safetensors":
        assert refusal(slip) == f"{slip}: no such file or folder"


def test_opening_reads_no_weights(tmp_path):
    """The file is a hole of 4 GB, and a page that was read would count as resident."""
    write_model(tmp_path, SAMPLES["quark mxfp4"]())
    header, end = {}, 0
    for layer in range(64):
        for part, columns in ("weight", 4096), ("weight_scale", 256):
            span = [end, end := end + 16384 * columns]
            entry = {"dtype": "U8", "shape": [16384, columns], "data_offsets": span}
            header[f"{layer}.{part}"] = entry
    text = json.dumps(header).encode()
    with (tmp_path / "model.safetensors").open("wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        file.truncate(file.tell() + end)
    script = f"""if True:
        import qview
        tensors = qview.load({str(tmp_path)!r})
        assert sum(w.nbytes for w in tensors.values()) == {end} and len(tensors.formats) == 64
        print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    kilobytes = subprocess.check_output([sys.executable, "-c", script], env=environment)
    assert int(kilobytes) < 200_000
