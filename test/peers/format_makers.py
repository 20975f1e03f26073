"""Has each maker's library quantize real weights, save them, and dequantize them again.

`python format_makers.py FOLDER` fills a folder for each case with the checkpoint, and with the
library's own values as expected.npy. It never imports qview. It has a process to itself, since
these libraries patch torch and transformers.
"""

import importlib.util
import json
import sys
import traceback
import types
from pathlib import Path
from unittest import mock

import ml_dtypes
import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from safetensors.torch import save_file

#: A part of distilgpt2's first layer. Its rows fill neither a tile of 128 nor an FP8 block.
ROWS, COLUMNS = 264, 384


def real_weights():
    with safe_open(hf_hub_download("distilbert/distilgpt2", "model.safetensors"), "pt") as file:
        weights = file.get_tensor("transformer.h.0.mlp.c_fc.weight").T
    return weights[:ROWS, :COLUMNS].contiguous()


def enter(*packages):
    """Skips each package's `__init__`, which would import model zoos and data loaders."""
    for name in packages:
        if name not in sys.modules:
            sys.modules[name] = importlib.util.module_from_spec(importlib.util.find_spec(name))


def as_linear(weights):
    layer = torch.nn.Linear(*weights.shape[::-1], bias=False)
    layer.weight = torch.nn.Parameter(weights.clone(), requires_grad=False)
    return layer


def save(folder, tensors, config=None, metadata=None, prefix="layer."):
    tensors = {prefix + name: tensor.contiguous() for name, tensor in tensors.items()}
    save_file(tensors, folder / "model.safetensors", metadata)
    if config:
        (folder / "config.json").write_text(json.dumps({"quantization_config": config}))


def torchao(folder, weights, element, swizzled=False):
    from torchao.prototype.mx_formats.mx_tensor import MXTensor
    from torchao.prototype.safetensors.safetensors_support import flatten_tensor_state_dict

    w = MXTensor.to_mx(weights, getattr(torch, element, element), is_swizzled_scales=swizzled)
    tensors, metadata = flatten_tensor_state_dict({"layer.weight": w})
    save(folder, tensors, metadata=metadata, prefix="")
    return w.dequantize(torch.float32)


def gpt_oss(folder, weights, original):
    """OpenAI has published only a reader, so torchao makes the codes."""
    from gpt_oss.torch.weights import Checkpoint
    from torchao.prototype.mx_formats.mx_tensor import to_mx
    from transformers.integrations.mxfp4 import convert_moe_packed_tensors

    scales, codes = to_mx(weights, torch.float4_e2m1fn_x2, 32)
    blocks = codes.reshape(2, ROWS // 2, -1, 16)
    scales = scales.view(torch.uint8).reshape(blocks.shape[:-1])
    if original:
        save(folder, {"blocks": blocks, "scales": scales}, prefix="block.0.mlp.mlp1_weight.")
        return Checkpoint(folder, torch.device("cpu")).get("block.0.mlp.mlp1_weight")
    parts = {"blocks": blocks, "scales": scales}
    save(folder, parts, {"quant_method": "mxfp4"}, prefix="experts.gate_up_proj_")
    # transformers keeps its float experts as (E, K, N).
    return convert_moe_packed_tensors(blocks, scales).transpose(1, 2)


def quark(folder, weights, element, rounded_as):
    """Its kernels need a C++ build, so it gives the scales, the packing and the config."""
    enter("quark.torch")
    # Importing this would start the build.
    sys.modules["quark.torch.kernel.hw_emulation.extensions"] = mock.MagicMock()
    from quark.torch.quantization.config import config
    from quark.torch.quantization.utils import even_round
    from quark.torch.utils.numerics import to_e8m0_uint8
    from quark.torch.utils.pack import create_pack_method

    scales = even_round(weights.reshape(ROWS, -1, 32).abs().amax(-1), element)
    wide = scales.repeat_interleave(32, -1)
    elements = torch.from_numpy((weights / wide).numpy().astype(rounded_as).astype(np.float32))
    packer = create_pack_method("per_group", element)
    codes = packer.pack(elements, True)
    spec = getattr(config, f"OCP_MX{element.upper().replace('_', '')}Spec")(-1, is_dynamic=False)
    layers = config.QLayerConfig(weight=spec.to_quantization_spec())
    settings = config.QConfig(global_quant_config=layers).to_dict()
    save(folder, {"weight": codes, "weight_scale": to_e8m0_uint8(scales)}, settings)
    return packer.unpack(codes, True) * wide


def modelopt(folder, weights):
    from modelopt.torch.quantization.qtensor import NVFP4QTensor

    w, scales, level = NVFP4QTensor.quantize(weights, 16)
    save(folder, {"weight": w._quantized_data, "weight_scale": scales, "weight_scale_2": level})
    settings = {"quantization": {"quant_algo": "NVFP4", "group_size": 16}}
    (folder / "hf_quant_config.json").write_text(json.dumps(settings))
    return w.dequantize(torch.float32, scale=scales, double_scale=level, block_sizes={-1: 16})


def modelopt_fp8(folder, weights):
    from modelopt.torch.quantization.qtensor import FP8QTensor

    w, scale = FP8QTensor.quantize(weights)
    config = {"quant_method": "modelopt", "quant_algo": "FP8"}
    save(folder, {"weight": w._quantized_data, "weight_scale": scale}, config)
    return w.dequantize(torch.float32, scale=scale)


def compressed_tensors(folder, weights, preset):
    from compressed_tensors import quantization
    from compressed_tensors.compressors import ModelCompressor
    from compressed_tensors.compressors.nvfp4.helpers import unpack_fp4_from_uint8
    from compressed_tensors.quantization.utils import calculate_qparams, generate_gparam

    model = torch.nn.ModuleDict({"layer": as_linear(weights)})
    config = quantization.QuantizationConfig(config_groups={preset: ["Linear"]})
    quantization.apply_quantization_config(model, config)
    layer, level = model.layer, None
    args = layer.quantization_scheme.weights
    if hasattr(layer, "weight_global_scale"):
        level = layer.weight_global_scale.data = generate_gparam(weights.min(), weights.max())
    # The observers are in llm-compressor. Theirs take each block's extremes too.
    height, width = args.block_structure or (1, args.group_size or COLUMNS)
    height = ROWS if args.strategy == "tensor" else height
    padded = torch.nn.functional.pad(weights, (0, 0, 0, -ROWS % height))
    blocks = padded.reshape(-1, height, COLUMNS // width, width)
    scales, zeros = calculate_qparams(blocks.amin((1, 3)), blocks.amax((1, 3)), args, level)
    layer.weight_scale.data = scales.reshape(layer.weight_scale.shape)
    if not args.symmetric:
        layer.weight_zero_point.data = zeros
    compressor = ModelCompressor.from_pretrained_model(model)
    compressor.compress_model(model)
    save(folder, layer.state_dict())
    compressor.update_config(folder)
    if level is not None:
        # `decompress_model` rounds to bfloat16, which hides the order of the operations.
        codes = unpack_fp4_from_uint8(layer.weight_packed, ROWS, COLUMNS, torch.float32)
        scales = layer.weight_scale.float()
        return quantization.dequantize(codes, scales, args=args, global_scale=level)
    compressor.decompress_model(model)
    return layer.weight.data


def deepseek(folder, weights):
    """DeepSeek's own code needs a GPU. compressed-tensors has the same blocks, by another name."""
    from safetensors.torch import load_file
    from transformers import FineGrainedFP8Config

    values = compressed_tensors(folder, weights, "FP8_BLOCK")
    stored = load_file(folder / "model.safetensors")
    parts = {"weight": stored["layer.weight"], "weight_scale_inv": stored["layer.weight_scale"]}
    save(
        folder,
        {name: part.clone() for name, part in parts.items()},
        FineGrainedFP8Config().to_dict(),
    )
    return values


def gptq(folder, weights, bits, version, act_order=False, borrows=False):
    enter("gptqmodel", "gptqmodel.models", "gptqmodel.looper")
    sys.modules["gptqmodel"].DEBUG_ON = False
    from gptqmodel.nn_modules.qlinear.torch import TorchLinear
    from gptqmodel.quantization import FORMAT, GPTQ, QuantizeConfig
    from gptqmodel.utils import model as conversions

    # The zero point of a group with no negative weight is 0.
    weights = torch.cat([weights[:9].abs(), weights[9:256]]) if borrows else weights[:256]
    settings = {"bits": bits, "group_size": 64, "sym": False, "desc_act": act_order}
    config = QuantizeConfig(
        **settings, format=FORMAT(version), act_group_aware=False, offload_to_disk=False
    )
    layer = as_linear(weights)
    solver = GPTQ(layer, config)
    solver.quantizer.configure(perchannel=True)
    torch.manual_seed(0)
    solver.add_batch(torch.randn(1, 1024, COLUMNS), None)
    layer.weight.data, scales, zeros, groups, *_ = solver.quantize()
    assert (zeros == 0).any() or not borrows
    assert (groups.diff() < 0).any() == act_order

    w = TorchLinear(**settings, in_features=COLUMNS, out_features=len(weights))
    w.pack_original(layer, scales, zeros, groups)
    if version == "gptq":
        conversions.convert_gptq_v2_to_v1_format_module(w, config)
    save(folder, w.state_dict())
    config.save_pretrained(str(folder))
    if version == "gptq":
        conversions.convert_gptq_v1_to_v2_format_module(w, bits, torch.int32)
    return w.dequantize_weight().T


def awq(folder, weights):
    enter("awq", "awq.modules.linear")
    from awq.modules.linear.gemm import WQLinear_GEMM
    from awq.utils.packing_utils import dequantize_gemm
    from transformers import AwqConfig

    # The search for activation scales is not run, so what it imports need not be there.
    unused = ["awq.utils.calib_data", "awq.quantize.scale", "awq.modules.linear"]
    with mock.patch.dict(sys.modules, dict.fromkeys(unused, mock.MagicMock())):
        from awq.quantize.quantizer import AwqQuantizer

    settings = types.SimpleNamespace(group_size=128, zero_point=True, w_bit=4)
    rounded, scales, zeros = AwqQuantizer.pseudo_quantize_tensor(settings, weights[:256].half())
    w = WQLinear_GEMM.from_linear(as_linear(rounded), 4, 128, scales=scales.T, zeros=zeros.T)
    save(folder, w.state_dict(), AwqConfig(bits=4, group_size=128).to_dict())
    return dequantize_gemm(w.qweight, w.qzeros, w.scales, 4, 128).T


def bitsandbytes(folder, weights, kind, nested, shape=(ROWS, COLUMNS), storage=torch.uint8):
    from bitsandbytes import functional

    weights = weights[: shape[0], : shape[1]].contiguous()
    codes, state = functional.quantize_4bit(
        weights, quant_type=kind, compress_statistics=nested, quant_storage=storage
    )
    parts = {f"weight.{name}": part for name, part in state.as_dict(packed=True).items()}
    save(folder, parts | {"weight": codes})
    return functional.dequantize_4bit(codes, state)


def gguf(folder, weights, kind):
    import gguf

    kind = gguf.GGMLQuantizationType[kind]
    if kind.name == "IQ4_NL":
        # The library only reads it. Its records have the size of Q4_0's.
        data = gguf.quantize(weights.numpy(), gguf.GGMLQuantizationType.Q4_0)
    else:
        data = gguf.quantize(weights.numpy(), kind)
    writer = gguf.GGUFWriter(folder / "model.gguf", "gpt2")
    writer.add_tensor("layer.weight", data, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return torch.from_numpy(gguf.dequantize(gguf.GGUFReader(writer.path).tensors[0].data, kind))


#: By the format's name, and after a comma what is special about the case.
CASES = {
    "torchao mxfp4": (torchao, "float4_e2m1fn_x2"),
    "torchao mxfp4, swizzled": (torchao, "float4_e2m1fn_x2", True),
    "torchao mxfp6_e2m3": (torchao, "fp6_e2m3"),
    "torchao mxfp6_e3m2": (torchao, "fp6_e3m2"),
    "torchao mxfp8_e4m3, swizzled": (torchao, "float8_e4m3fn", True),
    "torchao mxfp8_e5m2": (torchao, "float8_e5m2"),
    "gpt-oss mxfp4, original": (gpt_oss, True),
    "gpt-oss mxfp4, transformers": (gpt_oss, False),
    "quark mxfp4": (quark, "fp4", ml_dtypes.float4_e2m1fn),
    "quark mxfp6_e2m3": (quark, "fp6_e2m3", ml_dtypes.float6_e2m3fn),
    "quark mxfp6_e3m2": (quark, "fp6_e3m2", ml_dtypes.float6_e3m2fn),
    "modelopt nvfp4": (modelopt,),
    "modelopt fp8": (modelopt_fp8,),
    "compressed-tensors int2": (compressed_tensors, "W2A16"),
    "compressed-tensors int4": (compressed_tensors, "W4A16"),
    "compressed-tensors int4, asymmetric": (compressed_tensors, "W4A16_ASYM"),
    "compressed-tensors int8": (compressed_tensors, "W8A16"),
    "compressed-tensors int8, bytes": (compressed_tensors, "W8A8"),
    "compressed-tensors fp8, tensor": (compressed_tensors, "FP8"),
    "compressed-tensors fp8, channel": (compressed_tensors, "FP8_DYNAMIC"),
    "compressed-tensors fp8, block": (compressed_tensors, "FP8_BLOCK"),
    "compressed-tensors nvfp4": (compressed_tensors, "NVFP4A16"),
    "compressed-tensors mxfp4": (compressed_tensors, "MXFP4A16"),
    "compressed-tensors mxfp6_e2m3": (compressed_tensors, "MXFP6A16"),
    "compressed-tensors mxfp8": (compressed_tensors, "MXFP8A16"),
    "fp8 block": (deepseek,),
    "awq int4": (awq,),
    "bitsandbytes nf4": (bitsandbytes, "nf4", False),
    "bitsandbytes nf4, ragged": (bitsandbytes, "nf4", False, (33, 75)),
    "bitsandbytes nf4, as bfloat16": (bitsandbytes, "nf4", False, (64, 128), torch.bfloat16),
    "bitsandbytes nf4 nested": (bitsandbytes, "nf4", True),
    "bitsandbytes nf4 nested, in rows": (bitsandbytes, "nf4", True, (ROWS, 256)),
    "bitsandbytes fp4": (bitsandbytes, "fp4", False),
    **{f"gguf {kind}": (gguf, kind) for kind in ("Q4_0", "Q4_1", "Q8_0", "MXFP4", "IQ4_NL")},
    "gptq-v1 int4": (gptq, 4, "gptq"),
    "gptq-v1 int4, borrows": (gptq, 4, "gptq", False, True),
    "gptq-v1 int4, act-order": (gptq, 4, "gptq", True),
    "gptq-v1 int8": (gptq, 8, "gptq"),
    "gptq-v2 int2": (gptq, 2, "gptq_v2"),
    "gptq-v2 int4, act-order": (gptq, 4, "gptq_v2", True),
}


def main(root):
    # scripts/setup-peers.sh keeps these libraries apart from those of the other tests.
    sys.path.insert(0, f"{sys.prefix}/makers")
    # bitsandbytes would compile some of its functions, with a C++ compiler.
    torch.compiler.set_stance("force_eager")
    torch.set_num_threads(1)
    weights = real_weights()
    for title, (make, *options) in CASES.items():
        folder = root / title
        folder.mkdir()
        try:
            values = make(folder, weights, *options)
        except Exception:
            (folder / "failure.txt").write_text(traceback.format_exc())
            continue
        np.save(folder / "expected.npy", values.detach().float().numpy())
        (folder / "dtype.txt").write_text(str(values.dtype).removeprefix("torch."))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
