"""`--emit=cuda-header`: nvcc compiles each kernel, the simulator runs it, the oracle judges it."""

import re
import subprocess
from pathlib import Path

import hosted
import numpy as np
import oracle
import pytest
import qview
from execution.harness import CHIPS, rotation, scheme_of
from oracle import FORMATS, RESULTS
from peers import CUDA, aligned, nvcc

ROOT = Path(__file__).parents[2]
CUDA_TYPES = {"float16": "__half", "bfloat16": "__nv_bfloat16", "float32": "float"}
CUDA_TYPES |= {"uint8": "uint8_t", "uint16": "uint16_t", "uint32": "uint32_t"}
THREADS = 128


def emit(path, source, *flags):
    """Writes a header, and gives the line that includes it."""
    command = ["qview-opt", "--emit=cuda-header", "-o", path, *flags]
    subprocess.run(command, input=source, text=True, check=True)
    return f'#include "{path}"\n'


class Call:
    """A kernel in which each thread calls `qview::decode_NAME` once."""

    def __init__(self, name, tensor, result, operands=None):
        self.name, self.tensor, self.result = name, tensor, result
        format = tensor.format
        run = hosted.longest_run(format, 32)
        self.lanes = max(run, 32 // np.gcd(format.bits, 32))
        self.arrays = {"words": aligned(tensor.packed().view(np.uint32))}
        self.arrays |= hosted.operands_of(tensor, run) if operands is None else operands
        self.arrays["values"] = hosted.unwritten(tensor.shape, result)
        self.threads = tensor.codes.size // self.lanes

    @property
    def source(self):
        parameters, arguments = [], []
        for name, array in self.arrays.items():
            count = array.size // self.threads
            is_array = count > 1 or name == "words"
            declarator = f"(*{name})[{count}]" if is_array else f"*{name}"
            parameters.append(f"{CUDA_TYPES[array.dtype.name]} {declarator}")
            arguments.append(f"{name}[{'t' if count else 0}]")
        return f"""extern "C" __global__ void {self.kernel}({", ".join(parameters)}) {{
          unsigned t = blockIdx.x * blockDim.x + threadIdx.x;
          qview::decode_{self.name}({", ".join(arguments)});
        }}\n"""

    @property
    def kernel(self):
        return f"{self.name}_to_{self.result}"

    def check(self, ptx):
        arrays = list(self.arrays.values())
        qview.simulate(ptx, self.kernel, arrays, grid=self.threads // THREADS, block=THREADS)
        oracle.assert_same_bits(arrays[-1], self.tensor.dequantize(self.result), self.kernel)


def call(name, result="float16", format=None):
    return Call(name, hosted.sample(format or hosted.CASES[name], (128, 128)), result)


def check(includes, calls, *flags, chip="sm_90a"):
    ptx = nvcc(includes + "".join(call.source for call in calls), *flags, chip=chip)
    for each in calls:
        each.check(ptx)
    return ptx


def aliases(*names):
    return "".join(f"#{name} = {scheme_of(hosted.CASES[name]).mlir}\n" for name in names)


def assemble(tmp_path, ptx, chip):
    (tmp_path / "kernels.ptx").write_text(ptx)
    command = [CUDA / "bin/ptxas", f"-arch={chip}", "kernels.ptx"]
    subprocess.run(command, cwd=tmp_path, check=True)


@pytest.mark.parametrize("chip", CHIPS)
def test_schemes(chip, tmp_path):
    cases = rotation(list(hosted.CASES), np.roll(RESULTS, CHIPS.index(chip)).tolist())
    flag = f"--qview-pipeline=chip={chip}"
    include = emit(tmp_path / "all.cuh", aliases(*hosted.CASES), flag)
    assemble(tmp_path, check(include, [call(*case) for case in cases], chip=chip), chip)


@pytest.mark.parametrize(
    ("chip", "conversions"),
    [
        ("sm_86", set()),
        ("sm_89", {"e4m3"}),
        ("sm_100", {"e4m3"}),
        ("sm_100a", {"e4m3", "e2m1"}),
        ("sm_120a", {"e4m3", "e2m1"}),
    ],
)
def test_one_header_for_every_chip(chip, conversions, tmp_path):
    include = emit(tmp_path / "any.cuh", aliases("nvfp4"))
    calls = [call("nvfp4", result) for result in RESULTS]
    ptx = check(include, calls, "--use_fast_math", chip=chip)
    assert set(re.findall(r"f16x2\.(e\dm\d)x2", ptx)) == conversions
    assemble(tmp_path, ptx, chip)


def test_portable_decodes(tmp_path):
    names = ["mxfp6_e2m3", "mxfp8_e4m3", "awq"]
    include = emit(tmp_path / "plain.cuh", aliases(*names), "--qview-pipeline=portable")
    assert "f16x2.e4m3x2" not in check(include, list(map(call, names)))


def test_known_scales(tmp_path):
    scheme = scheme_of(FORMATS["nvfp4"]).mlir
    known = {"passed": "whole", "fixed": "whole = 0.3", "halved": "global = 0.5"}
    source = "".join(
        f"!{name} = !qview.quantized_view<?xf16, {scheme}, #qview.known_scale<{kind}>>\n"
        for name, kind in known.items()
    )
    passed, fixed, halved = (hosted.sample(FORMATS["nvfp4"], (128, 128)) for _ in known)
    passed.whole_scale, fixed.whole_scale, halved.global_scale = 1.7, 0.3, 0.5
    calls = [
        Call("passed", passed, "float16", {"whole_scale": np.full(1, 1.7, np.float32)}),
        Call("fixed", fixed, "bfloat16", {}),
        Call("halved", halved, "float16", {"scales": hosted.operands_of(halved, 16)["scales"]}),
    ]
    check(emit(tmp_path / "known.cuh", source), calls)


def test_float_zero_points(tmp_path):
    source, calls = "", []
    for (name, zero_type), result in zip(hosted.FLOAT_ZEROS.items(), RESULTS, strict=True):
        spelling = zero_type.replace("float", "f")
        source += aliases(name).replace("zero = stored", f"zero = {spelling}")
        calls.append(Call(name, hosted.WithFloatZeros.sample(name, zero_type), result))
    check(emit(tmp_path / "zeros.cuh", source, "--qview-pipeline"), calls)


def test_headers_share_a_file(tmp_path):
    """They overlap in one scheme, and each is included twice."""
    first = emit(tmp_path / "a.cuh", aliases("mxfp4", "table8"), "--qview-pipeline=chip=sm_80")
    second = emit(tmp_path / "b.cuh", aliases("mxfp4", "nf4_nested"), "--qview-pipeline")
    calls = [call(name) for name in ("mxfp4", "table8", "nf4_nested")]
    check(2 * (first + second), calls, "-Werror=all-warnings")


def test_one_name_for_two_schemes_cannot_be_called_by_mistake(tmp_path):
    formats = [FORMATS["mxfp6_e2m3"], FORMATS["mxfp6_e3m2"]]
    includes = "".join(
        emit(tmp_path / f"{i}.cuh", f"#w = {scheme_of(format).mlir}", "--qview-pipeline")
        for i, format in enumerate(formats)
    )
    second = call("w", format=formats[1])
    with pytest.raises(AssertionError, match="more than one instance"):
        check(includes, [second])
    namespace = re.search(r"scheme_\w+", (tmp_path / "1.cuh").read_text())[0]
    second.check(nvcc(includes + second.source.replace("qview::", f"qview::{namespace}::")))


def test_an_earlier_chip_is_refused(tmp_path):
    include = emit(tmp_path / "new.cuh", aliases("mxfp4"), "--qview-pipeline=chip=sm_90a")
    with pytest.raises(AssertionError, match="need sm_90 or later"):
        nvcc(include, chip="sm_89")


def test_a_whole_nvcc_build(tmp_path):
    """It has a pass for the host, and one for compute_100 without the chip's own conversions."""
    include = emit(tmp_path / "w.cuh", aliases("mxfp4"), "--qview-pipeline=chip=sm_100a")
    (tmp_path / "w.cu").write_text(include + call("mxfp4").source)
    command = [CUDA / "bin/nvcc", "-arch=sm_100a", "-Werror=all-warnings", "-c", "w.cu"]
    subprocess.run(command, cwd=tmp_path, check=True)


def test_the_manual(tmp_path):
    page = (ROOT / "docs/cuda.md").read_text()
    commands, kernel = (
        re.search(rf"^```{kind}\n(.*?)^```$", page, re.M | re.S)[1] for kind in ("sh", "cuda")
    )
    subprocess.run(["bash", "-ec", commands], cwd=tmp_path, check=True)
    tensor, out = hosted.sample(FORMATS["mxfp6_e2m3"], (8192,)), hosted.unwritten(8192, "float16")
    arrays = [aligned(tensor.packed()), aligned(tensor.scales), out]
    qview.simulate(nvcc(kernel, f"-I{tmp_path}"), "expand", arrays, grid=2, block=THREADS)
    oracle.assert_same_bits(out, tensor.dequantize("float16"))
    version = subprocess.check_output([CUDA / "bin/nvcc", "--version"], text=True)
    assert f"nvcc {re.search(r'release ([0-9.]+)', version)[1]}" in page
