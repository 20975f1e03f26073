"""How configs settle what the bytes mean, and what `qview.load` says about damaged weights."""

import copy
import json

import ml_dtypes
import numpy as np
import oracle
import pytest
import qview
from load_support import write_model
from oracle.formats import SAMPLES, Sample, compressed


def load(folder, sample, **options):
    (folder / "config.json").unlink(missing_ok=True)
    (folder / "model.safetensors").unlink(missing_ok=True)
    return qview.load(write_model(folder, sample), **options)


def reason(folder, sample, **options):
    """The weight is refused in one line, no part of it passes for it, and the rest is there."""
    tensors = load(folder, sample, **options)
    assert sample.name not in tensors and "norm.weight" in tensors
    prefix = f"{folder / 'model.safetensors'}: {sample.name}: "
    assert tensors.unsupported[sample.name].startswith(prefix)
    assert tensors.unsupported[sample.name].isprintable()
    return tensors.unsupported[sample.name].removeprefix(prefix)


def configured(title, **changes):
    sample = SAMPLES[title]()
    return sample._replace(quantization_config=(sample.quantization_config or {}) | changes)


def stored(title, **changes):
    sample = SAMPLES[title]()
    return sample._replace(arrays=sample.arrays | {f"layer.{k}": v for k, v in changes.items()})


@pytest.mark.parametrize("title", SAMPLES)
def test_each_part_missing_or_misshapen(title, tmp_path):
    sample = SAMPLES[title]()
    for name, array in sample.arrays.items():
        rest = {key: part for key, part in sample.arrays.items() if key != name}
        if "g_idx" not in name or sample.quantization_config.get("desc_act", True):
            assert "is missing" in reason(tmp_path, sample._replace(arrays=rest)), name
        # With one scale for the tensor, more rows are no mistake. Swizzled scales pad to 128.
        longer = [] if title.endswith(", tensor") else [np.concatenate([np.atleast_1d(array)] * 6)]
        for wrong in *longer, array.reshape(-1)[:0]:
            assert reason(tmp_path, sample._replace(arrays=rest | {name: wrong})), name


def paths_in(value, path=()):
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield (*path, key)
        yield from paths_in(inner, (*path, key))


@pytest.mark.parametrize("title", SAMPLES)
def test_a_wrong_setting_changes_nothing_or_is_refused(title, tmp_path):
    sample = SAMPLES[title]()
    expected = load(tmp_path, sample)[sample.name]
    for *outer, key in paths_in(sample.quantization_config):
        for wrong in "what", -7, 2**70, 0.5, [[]], {"a": 1}:
            config = holder = copy.deepcopy(sample.quantization_config)
            for step in outer:
                holder = holder[step]
            holder[key] = wrong
            tensors = qview.load(tmp_path, quantization=config)
            if sample.name not in tensors.unsupported:
                assert tensors[sample.name].mlir_type() == expected.mlir_type(), (key, wrong)


@pytest.mark.parametrize(
    ("sample", "cause"),
    [
        (configured("gptq-v1 int4", bits=3), "bits 3 is not supported, only 2 or 4 or 8"),
        (configured("awq int4", group_size=64), "layer.scales has shape (3, 24), but the"),
        (configured("gptq-v1 int4", group_size=None), "does not give group_size"),
        (configured("gptq-v1 int4", checkpoint_format="marlin"), "'marlin' is not supported"),
        (configured("gptq-v1 int4", dynamic={"(": {}}), "pattern '(' is not valid"),
        (configured("awq int4", version="GEMV"), "version 'gemv' is not supported"),
        (configured("awq int4", quant_method="hqq"), "quant_method 'hqq' is not supported"),
        (configured("fp8 block", weight_block_size=None), "does not give weight_block_size"),
        (configured("compressed-tensors int4", format="marlin-24"), "'marlin-24' is not"),
        (stored("gptq-v1 int4", g_idx=np.full(112, 4, np.int32)), "group 4, outside 0 to 3"),
        (stored("quark mxfp4", weight_scale=np.ones((24, 3), "f")), "weight_scale is float32"),
        (stored("quark mxfp4", weight_zero_point=np.ones(3)), "has no meaning in quark mxfp4"),
        (stored("compressed-tensors int4", weight_zero_point=np.ones(3, "b")), "says symmetric"),
        (stored("awq int4", weight=np.ones((24, 96), "f")), "stored both whole and in parts"),
        (
            SAMPLES["torchao mxfp4"]()._replace(metadata={"layer.weight": '{"_type": "Int4"}'}),
            "torchao's Int4 is not supported",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_causes(sample, cause, tmp_path):
    assert cause in reason(tmp_path, sample)


@pytest.mark.parametrize(
    ("title", "key"),
    [
        ("gptq-v1 int4", "checkpoint_format"),
        ("gptq-v1 int4", "quant_method"),
        ("quark mxfp4", "quant_method"),
        ("torchao mxfp4, old", "nibble_order"),
        ("torchao mxfp4, old", "is_swizzled_scales"),
        ("modelopt nvfp4, swizzled", "is_swizzled_scales"),
    ],
)
def test_an_ambiguous_convention_names_its_option(title, key, tmp_path):
    sample = SAMPLES[title]()
    settings, bare = sample.quantization_config, sample._replace(quantization_config=None)
    message = reason(tmp_path, bare, quantization={k: settings[k] for k in settings.keys() - {key}})
    assert f"nothing says which {key}" in message and "`quantization` option" in message
    assert load(tmp_path, bare, quantization=settings).formats[sample.name] in title


@pytest.mark.parametrize(("version", "value"), [("gptq_v2", 0), ("gptq", -1), (None, -1)])
def test_gptq_zero_points(version, value, tmp_path):
    """Every code and stored zero point is 8. Configs from before version 2 name no version."""
    eights = np.full((4, 8), 0x88888888, np.uint32).view(np.int32)
    arrays = {"qweight": eights, "qzeros": eights[:1, :1], "scales": np.ones((1, 8), np.float16)}
    config = {"quant_method": "gptq", "bits": 4, "group_size": 32, "checkpoint_format": version}
    w = load(tmp_path, Sample(arrays, config, None))["weight"]
    assert w.dequantize().tolist() == [[value] * 32] * 8


@pytest.mark.parametrize("place", [0, 7])
def test_a_lone_gptq_zero_point_of_0(place, tmp_path):
    """Version 1 borrows for it from the next one, or for the last from outside the word."""
    zeros = np.where(np.arange(8) == place, 0, 8)
    arrays = {
        "qweight": np.zeros((4, 8), np.int32),
        "qzeros": (oracle.pack_along(zeros[None], 4, 1) - np.uint32(0x11111111)).view(np.int32),
        "scales": np.ones((1, 8), np.float16),
    }
    config = {"quant_method": "gptq", "bits": 4, "group_size": 32}
    w = load(tmp_path, Sample(arrays, config, None))["weight"]
    assert w.dequantize().tolist() == [[-zero] * 32 for zero in zeros]


def test_gptq_configs_that_disagree(tmp_path):
    (tmp_path / "quantize_config.json").write_text('{"checkpoint_format": "gptq_v2"}')
    assert "which checkpoint_format" in reason(tmp_path, SAMPLES["gptq-v1 int4"]())
    tensors = qview.load(tmp_path, quantization={"checkpoint_format": "gptq_v2"})
    assert tensors.formats["layer.weight"] == "gptq-v2 int4"


def test_settings_for_single_layers(tmp_path):
    def group(target, bits):
        return {"targets": [target], "weights": {"num_bits": bits, "group_size": 32}}

    quark = SAMPLES["quark mxfp6_e2m3"]().quantization_config["global_quant_config"]
    other = {"weight": quark["weight"] | {"dtype": "fp6_e3m2"}}
    by_pattern = {"a": group("Linear", 8), "b": group("re:lay", 4), "c": group("re:ayer", 2)}
    by_name = {"a": group("layer", 4), "b": group("re:lay", 8)}
    mixed = {"layer": {"quant_algo": "NVFP4", "group_size": 16}}
    for title, changes in [
        ("gptq-v1 int4", {"bits": 8, "dynamic": {"-:other": {}, "+:lay.*": {"bits": 4}}}),
        ("quark mxfp6_e2m3", {"global_quant_config": other, "layer_quant_config": {"*er": quark}}),
        ("compressed-tensors int4", {"config_groups": by_pattern}),
        ("compressed-tensors int4", {"config_groups": by_name}),
        ("modelopt nvfp4", {"quant_algo": "FP8", "group_size": 32, "quantized_layers": mixed}),
    ]:
        assert load(tmp_path, configured(title, **changes)).formats == {"layer.weight": title}
    by_class = {"a": group("Linear", 4), "b": group("Embedding", 8)}
    sample = configured("compressed-tensors int4", config_groups=by_class)
    assert "does not say whether this layer is of class Embedding (b)" in reason(tmp_path, sample)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("file", ["config.json", "quantize_config.json"])
def test_configs_as_people_save_them(file, encoding, tmp_path):
    sample = SAMPLES["gptq-v1 int4"]()
    expected = load(tmp_path, sample)["layer.weight"].mlir_type()
    (tmp_path / "config.json").unlink()
    typed = {"quant_method": "GPTQ ", "bits": "4", "group_size": 32.0, "desc_act": "False", "é": 1}
    config = {"text_config": {"quantization_config": typed}} if file == "config.json" else typed
    text = json.dumps(config, indent="\t", ensure_ascii=False)
    (tmp_path / file).write_text(text, encoding, newline="\r\n")
    assert qview.load(tmp_path)["layer.weight"].mlir_type() == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n"bits": 4,\n}', "is not valid JSON: .*line [23]"),
        ("", "is not valid JSON"),
        ("[" * 100_000, "is not valid JSON"),
        ("[]", "expected a JSON object"),
        ('{"quantization_config": 4}', "quantization_config: expected a JSON object"),
        ('{"bits": 4, "bits": 8}', ".*'bits' has two different values"),
    ],
    ids=range(6),
)
def test_a_damaged_config(text, cause, tmp_path):
    (write_model(tmp_path, SAMPLES["awq int4"]()) / "config.json").write_text(text)
    with pytest.raises(qview.CheckpointError, match=f"config.json: {cause}"):
        qview.load(tmp_path)


def test_codes_of_an_unknown_format_do_not_pass_for_weights(tmp_path):
    arrays = {"layer.weight": np.ones((4, 4), np.uint32), "layer.scales": np.ones((4, 1), "e")}
    assert "format that is not supported" in reason(tmp_path, Sample(arrays, None, None))
    assert "quant_method 'new'" in reason(tmp_path, Sample(arrays, {"quant_method": "new"}, None))


@pytest.mark.parametrize("config", [None, compressed(num_bits=4, group_size=32)])
def test_ordinary_tensors_with_names_like_parts(config, tmp_path):
    floats = np.ones((2, 2), ml_dtypes.bfloat16)
    names = ["a.weight", "a.weight_scale", "logit_scale", "b.scales", "c.blocks", "a.input_scale"]
    arrays = dict.fromkeys(names, floats) | {"attn.bias": np.ones((2, 2), np.uint8)}
    arrays["position_ids"] = np.ones((1, 2), np.int64)
    assert set(load(tmp_path, Sample(arrays, config, None))) == {*arrays, "norm.weight"}


def test_a_reader_adds_a_format(tmp_path):
    def reader(arrays, config):
        if "q" in arrays:
            codes, scheme = arrays.pop("q"), qview.Scheme("int8", config["block"])
            return qview.QuantizedTensor(codes, arrays.pop("s"), scheme, codes.shape)

    arrays = {"layer.q": np.int8([[1, -2]]), "layer.bias": np.float32([7])}
    sample = Sample(arrays | {"layer.s": np.float32([[3]])}, {"block": 2}, np.float32([[3, -6]]))
    tensors = load(tmp_path, sample, reader=reader)
    assert set(tensors) == {"layer.weight", "layer.bias", "norm.weight"}
    oracle.assert_same_bits(tensors["layer.weight"].dequantize(), sample.values)
    assert reason(tmp_path, sample._replace(arrays=arrays), reader=reader) == "'s' is missing"
    assert "expected shape" in reason(tmp_path, sample, reader=reader, quantization={"block": 1})
    with pytest.raises(qview.ArgumentError, match="reader: expected it to give"):
        load(tmp_path, sample, reader=lambda arrays, config: 1)
