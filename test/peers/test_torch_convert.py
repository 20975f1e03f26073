"""Converted Hugging Face models give the logits that torch gives on the oracle's weights."""

import copy

import oracle
import pytest
import qview
import qview.torch as qt
import torch
import transformers
from transformers.pytorch_utils import Conv1D

TOKENS = torch.arange(5)[None]
GPT2_LAYERS = [
    f"transformer.h.0.{n}" for n in ("attn.c_attn", "attn.c_proj", "mlp.c_fc", "mlp.c_proj")
]


def build(kind, config, seed):
    torch.manual_seed(seed)
    model = kind(config).eval().requires_grad_(False)
    for parameter in model.parameters():
        parameter += 0.1 * torch.randn_like(parameter)
    return model


def gpt2(seed=0):
    config = transformers.GPT2Config(vocab_size=48, n_positions=8, n_embd=64, n_layer=1, n_head=2)
    return build(transformers.GPT2LMHeadModel, config, seed)


def llama(seed=0):
    sizes = {"hidden_size": 64, "intermediate_size": 96, "num_attention_heads": 2}
    config = transformers.LlamaConfig(vocab_size=48, num_hidden_layers=1, **sizes)
    return build(transformers.LlamaForCausalLM, config, seed)


def rounded(model, names, as_stored=False):
    """A float model whose named layers have been through MXFP4."""
    model = copy.deepcopy(model)
    for layer in map(model.get_submodule, names):
        weight = layer.weight.T if isinstance(layer, Conv1D) and not as_stored else layer.weight
        reference = oracle.quantize_mx(weight.numpy(), oracle.FORMATS["mxfp4"])
        weight.copy_(torch.from_numpy(reference.dequantize("float32")))
    return model


def assert_same_logits(model, reference):
    """Logits are about 1. The kernels round to tf32, and quantizing moves them by 0.1 or more."""
    torch.testing.assert_close(model(TOKENS).logits, reference(TOKENS).logits, atol=5e-3, rtol=0)


def quantized_layers(model):
    return [name for name, layer in model.named_modules() if isinstance(layer, qt.QuantizedLinear)]


def checkpoint_of(model, names, transposed=False):
    tensors = {name: tensor.numpy() for name, tensor in model.state_dict().items()}
    for key in (f"{name}.weight" for name in names):
        tensors[key] = qview.quantize(tensors[key].T if transposed else tensors[key], "mxfp4")
    return tensors


@pytest.mark.parametrize(("make", "count"), [(gpt2, 4), (llama, 7)])
def test_quantizing_converts_all_but_the_head(make, count):
    model = make()
    names = qt.convert(model, "mxfp4")
    assert names == quantized_layers(model) and len(names) == count and "lm_head" not in names
    assert_same_logits(model, rounded(make(), names))
    assert (model(TOKENS).logits - make()(TOKENS).logits).abs().max() > 0.1


def test_a_model_compiles_generates_and_saves(tmp_path):
    model, reference = gpt2(), rounded(gpt2(), GPT2_LAYERS)
    qt.convert(model, "mxfp4")
    assert_same_logits(torch.compile(model, fullgraph=True, backend="aot_eager"), reference)
    options = {"max_new_tokens": 2, "do_sample": False, "pad_token_id": 0}
    assert torch.equal(model.generate(TOKENS, **options), reference.generate(TOKENS, **options))
    other = gpt2(seed=1)
    qt.convert(other, "mxfp4")
    other.load_state_dict(model.state_dict())
    assert_same_logits(other, reference)


def test_skip_head_and_repack():
    model = gpt2()
    names = qt.convert(model, "mxfp4", skip="*.attn.*", head=True, repack=torch.float16)
    assert names == [*GPT2_LAYERS[2:], "lm_head"]
    assert "fragments" in model.lm_head.weight.mlir_type()
    assert torch.equal(model.transformer.wte.weight, gpt2().transformer.wte.weight)
    expected = rounded(gpt2(), ["lm_head"]).lm_head.weight
    assert torch.equal(model.lm_head.weight.dequantize(), expected)


def test_ties_shared_layers_and_subclasses():
    first, second, shared = (torch.nn.Linear(32, 32) for _ in range(3))
    second.weight = first.weight
    model = torch.nn.Sequential(first, second, shared, shared, torch.nn.MultiheadAttention(32, 1))
    assert qt.convert(model, "mxfp4") == ["2", "3"]
    assert model[2] is model[3] and model[2].bias is shared.bias


def test_a_classifier_is_a_head():
    model = transformers.GPT2ForSequenceClassification(gpt2().config)
    assert qt.convert(model, "mxfp4") == GPT2_LAYERS


@pytest.mark.parametrize("transposed", [False, True])
def test_a_checkpoint_fills_the_whole_model(tmp_path, transposed):
    tensors = checkpoint_of(gpt2(), GPT2_LAYERS, transposed)
    # As GPT-2 is published: without the tied head, or the body's prefix.
    del tensors["lm_head.weight"]
    qview.save(tmp_path, {name.removeprefix("transformer."): t for name, t in tensors.items()})
    model = gpt2(seed=1)
    assert qt.convert(model, qview.load(tmp_path)) == GPT2_LAYERS
    assert model.lm_head.weight is model.transformer.wte.weight
    assert_same_logits(model, rounded(gpt2(), GPT2_LAYERS, as_stored=not transposed))


def test_parameters_on_meta_and_quantized_tensors_outside_the_converted_layers():
    names = [*GPT2_LAYERS, "transformer.wte"]
    tensors = checkpoint_of(gpt2(), names, transposed=False)
    model = gpt2(seed=1)
    for module in model.modules():
        for name, parameter in module.named_parameters(recurse=False):
            setattr(module, name, torch.nn.Parameter(parameter.to("meta")))
    model.tie_weights()
    assert qt.convert(model, tensors, skip=["*.c_fc"]) == [*GPT2_LAYERS[:2], GPT2_LAYERS[3]]
    assert model.lm_head.weight is model.transformer.wte.weight
    assert_same_logits(model, rounded(gpt2(), names, as_stored=True))


def test_square_conv1d_weights_need_their_order():
    tensors, model = checkpoint_of(gpt2(), GPT2_LAYERS[1:2], transposed=True), gpt2(seed=1)
    with pytest.raises(qview.ArgumentError, match="conv1d: expected 'in_out' or 'out_in'"):
        qt.convert(model, tensors)
    qt.convert(model, tensors, conv1d="out_in")
    assert_same_logits(model, rounded(gpt2(), GPT2_LAYERS[1:2]))


def test_a_bias_that_only_the_checkpoint_has():
    name = "model.layers.0.mlp.down_proj"
    model, reference = llama(seed=1), rounded(llama(), [name])
    qt.convert(model, checkpoint_of(llama(), [name]) | {f"{name}.bias": torch.ones(64).numpy()})
    reference.get_submodule(name).bias = torch.nn.Parameter(torch.ones(64))
    assert_same_logits(model, reference)


def test_a_checkpoint_may_hold_only_harmless_extra_tensors():
    name, ones = "model.layers.0.mlp.down_proj", torch.ones(96).numpy()
    tensors = checkpoint_of(llama(), [name])
    for key in f"{name}.pre_quant_scale", "model.layers.1.input_layernorm.weight":
        with pytest.raises(qview.ArgumentError, match=f"no place for {key}"):
            qt.convert(llama(), tensors | {key: ones})
    harmless = f"{name}.input_scale", "model.layers.0.rotary_emb.inv_freq", "score.weight"
    assert qt.convert(llama(), tensors | dict.fromkeys(harmless, ones)) == [name]


def test_a_tied_head_takes_its_own_quantized_weight():
    model, expected = gpt2(seed=1), rounded(gpt2(), ["lm_head"]).lm_head.weight
    assert qt.convert(model, checkpoint_of(gpt2(), ["lm_head"]), head=True) == ["lm_head"]
    assert torch.equal(model.lm_head.weight.dequantize(), expected)
    assert torch.equal(model.transformer.wte.weight, gpt2().transformer.wte.weight)


def test_falcons_subclass_of_linear_is_converted():
    sizes = {"hidden_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
    model = build(transformers.FalconForCausalLM, transformers.FalconConfig(48, **sizes), 0)
    original = copy.deepcopy(model)
    names = qt.convert(model, "mxfp4")
    assert len(names) == 4
    assert_same_logits(model, rounded(original, names))


def test_torchs_fused_encoder_layer_still_runs():
    encoder = torch.nn.TransformerEncoderLayer(64, 2, 64, batch_first=True)
    model = torch.nn.Sequential(encoder, torch.nn.Linear(64, 64)).eval()
    assert qt.convert(model, "mxfp4") == ["1"]
    assert model(torch.ones(1, 5, 64)).shape == (1, 5, 64)


def test_a_refusal_leaves_the_model_as_it_was():
    model, tensors = gpt2(seed=1), checkpoint_of(gpt2(), GPT2_LAYERS)
    last, norm = f"{GPT2_LAYERS[-1]}.weight", "transformer.ln_f.bias"
    for source, options, message in [
        ("mxfp5", {}, "scheme: expected one of"),
        ("mxfp4", {"skip": "c_fc"}, "skip: .* got 'c_fc'"),
        ("mxfp4", {"skip": "*"}, "none is left"),
        ("mxfp4", {"repack": torch.float32}, "attn.c_attn: dtype"),
        (checkpoint_of(gpt2(), []), {}, "pass a scheme"),
        ({n: t for n, t in tensors.items() if n != norm}, {}, f"a tensor named {norm}"),
        (tensors | {last: tensors[last][:32]}, {}, rf"{last}: .*\(256, 64\), got \(32, 64\)"),
    ]:
        with pytest.raises(qview.ArgumentError, match=message):
            qt.convert(model, source, **options)
    torch.testing.assert_close(model.state_dict(), gpt2(seed=1).state_dict(), atol=0, rtol=0)
    with pytest.raises(qview.ArgumentError, match=r"attn\.bias: expected a buffer with values"):
        qt.convert(model.to("meta"), tensors)
