"""Writes the checkpoints that the tests of `qview.load` open."""

import json

import gguf
import numpy as np

TYPES = {"bfloat16": "BF16", "float8_e4m3fn": "F8_E4M3", "float8_e8m0fnu": "F8_E8M0"}


def write_safetensors(file, arrays, metadata=None, types=None):
    """The library cannot write all these types from NumPy. `types` overrides header entries."""
    header, end = {"__metadata__": metadata} if metadata else {}, 0
    for name, array in arrays.items():
        dtype = TYPES.get(array.dtype.name, f"{array.dtype.kind.upper()}{8 * array.itemsize}")
        span = [end, end := end + array.nbytes]
        entry = {"dtype": dtype, "shape": array.shape, "data_offsets": span}
        header[name] = entry | (types or {}).get(name, {})
    text = json.dumps(header).encode()
    data = b"".join(array.tobytes() for array in arrays.values())
    file.write_bytes(len(text).to_bytes(8, "little") + text + data)
    return file


def write_model(folder, sample):
    """Beside the sample's weight, there is an ordinary tensor."""
    arrays = sample.arrays | {"norm.weight": np.float32([1, 2, 3])}
    write_safetensors(folder / "model.safetensors", arrays, sample.metadata)
    if sample.quantization_config:
        config = {"quantization_config": sample.quantization_config}
        (folder / "config.json").write_text(json.dumps(config, indent=2))
    return folder


def write_shards(folder, shards):
    names = [f"model-{n + 1:05}-of-{len(shards):05}.safetensors" for n in range(len(shards))]
    for name, arrays in zip(names, shards, strict=True):
        write_safetensors(folder / name, arrays)
    places = {key: name for name, arrays in zip(names, shards, strict=True) for key in arrays}
    write_index(folder, places)
    return [folder / name for name in names]


def write_index(folder, places):
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))


def write_gguf(file, tensors, add_metadata=None, **options):
    """Each tensor is an array, or its bytes and the name of their type."""
    writer = gguf.GGUFWriter(file, "llama", **options)
    writer.add_token_list(["a", "bc", "ü"])
    writer.add_token_scores([0.5, 1.0, 2.0])
    writer.add_block_count(7)
    if add_metadata:
        add_metadata(writer)
    for name, tensor in tensors.items():
        data, kind = tensor if isinstance(tensor, tuple) else (tensor, None)
        writer.add_tensor(name, data, raw_dtype=kind and gguf.GGMLQuantizationType[kind])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return file
