"""The formats that the benchmarks of whole kernels cover."""

import qview

SCHEMES = {
    "MXFP6": qview.Scheme.named("mxfp6_e2m3"),
    "MXFP4": qview.Scheme.named("mxfp4"),
    "NVFP4": qview.Scheme.named("nvfp4"),
    "MXFP8": qview.Scheme.named("mxfp8_e4m3"),
    "FP8, f32 per 128": qview.Scheme("float8_e4m3fn", (128,), "float32"),
    "int4, f16 per 128": qview.Scheme("int4", (128,), "float16"),
    "int2, f16 per 64": qview.Scheme("int2", (64,), "float16"),
}
