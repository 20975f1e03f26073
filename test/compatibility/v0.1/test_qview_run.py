"""Each flag and each form of argument that `qview-run` had in version 0.1."""

import os
import re
import subprocess
from pathlib import Path

import hosts
import numpy as np
import oracle
import pytest
from oracle import FORMATS, Format, Tensor

INPUTS = Path(__file__).parent / "Inputs/runtime"
X = np.arange(8, dtype=np.int32) * 11
ADD = "--entry=add", "--grid=2", "--block=4,1,1", "--", "x.npy", "-5", "out=y.npy"
EARLY = "--entry=early", "--grid=1", "--block=8", "x.npy", "out=before.npy", "out=y.npy"
RACE = "--entry=race", "--grid=1", "--block=1024", "out=y.npy"


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def run(cache, tmp_path, monkeypatch):
    """Gives what it printed, or its complaint if it `fails`."""
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", X)

    def run(*words, file=INPUTS / "flags.mlir", text=None, fails=False, **variables):
        environment = os.environ | {"QVIEW_DEVICE": "sim", "QVIEW_CACHE_DIR": cache} | variables
        command = hosts.ROOT / "build/bin/qview-run", "-" if text else file, *words
        done = subprocess.run(
            command, input=text, env=environment, capture_output=True, text=True, check=False
        )
        assert done.returncode == fails, done.stderr
        return done.stderr if fails else done.stdout

    return run


def result(name="y.npy"):
    return np.load(name).tolist()


def test_version(run):
    assert re.fullmatch(r"qview-run \d+\.\d+\.\d+\n", run("--version"))


def test_help(run):
    flags = "async block chip cp-async device entry grid hazards portable profile seed step-limit"
    assert {*flags.split(), "variant"} <= set(re.findall(r"--([a-z-]+)", run("--help")))


def test_entry_grid_and_block(run):
    run(*ADD)
    assert result() == (X - 5).tolist()


def test_forms_of_an_array(run):
    np.save("old.npy", -X)
    run("--entry=add", "--grid=1", "--block=2", "x.npy", "1", "in=old.npy,out=y.npy")
    assert result() == [1, 12, *-X[2:]]
    run("--entry=add", "--grid=1", "--block=2", "x.npy", "1", "out=y.npy,shape=3")
    assert result() == [1, 12, 0]


def test_an_array_in_another_order(run):
    x = np.arange(6).reshape(2, 3)
    np.save("x.npy", np.asfortranarray(x, ">i4"))
    text = "gpu.module @m { gpu.func @k(%x: memref<2x3xi32>) kernel { gpu.return } }"
    run("--grid=1", "--block=1", "in=x.npy,out=y.npy", text=text)
    assert result() == x.tolist()


def test_device(run):
    run(*ADD, fails=True, QVIEW_DEVICE="none")
    run("--device=sim", *ADD, QVIEW_DEVICE="none")
    stand_in = hosts.ROOT / "build/stand-in"
    run("--device=cuda:0", *ADD, LD_LIBRARY_PATH=stand_in, QVIEW_DEVICE="none")
    assert result() == (X - 5).tolist()


def test_profile(run):
    assert run(*ADD) == ""
    assert "estimate" in run("--profile", *ADD)


def test_step_limit(run):
    assert "step-limit" in run("--step-limit=2", *ADD, fails=True)


def test_hazards_and_seed(run):
    assert "race" in run(*RACE, fails=True)
    winners = []
    for seed in 1, 1, 2, 3:
        run("--hazards=false", "--async=random", f"--seed={seed}", *RACE)
        winners += result()
    assert winners[0] == winners[1] and len(set(winners)) > 1


@pytest.mark.parametrize("when", ["late", "eager"])
def test_async(run, when):
    run("--hazards=false", f"--async={when}", *EARLY)
    assert result() == X.tolist()
    assert (result("before.npy") == X.tolist()) == (when == "eager")


def test_chip_and_cp_async(run):
    assert "sm_80" in run("--chip=sm_80", "--hazards=false", *EARLY, fails=True)
    run("--chip=sm_80", "--cp-async", "--hazards=false", *EARLY)
    assert result() == X.tolist()


def dequantize(run, tensor, scheme, known, fields, *flags, **options):
    """Checks a function that comes on the standard input."""
    np.save("v.npy", tensor.packed())
    if tensor.scales is not None:
        np.save("s.npy", tensor.scales)
    text = f"""!w = !qview.quantized_view<?x?xf32, #qview.scheme<{scheme}>,
                                          #qview.known_scale<{known}>>
        func.func @f(%w: !w, %y: memref<?x?xf32>) {{
          qview.dequantize %w into %y : !w into memref<?x?xf32>
          return
        }}"""
    printed = run(*flags, f"values=v.npy,{fields}", "out=y.npy", text=text, **options)
    oracle.assert_same_bits(np.load("y.npy"), tensor.dequantize("float32"))
    return printed


def sample(format, shape, **parts):
    random = np.random.default_rng(0)
    scales = oracle.round_to(random.uniform(1, 9, format.scale_shape(shape)), format.scale)
    codes = random.integers(2**format.bits, size=shape, dtype=np.uint8)
    return Tensor(format, codes, None if "whole_scale" in parts else scales, **parts)


NVFP4 = "f4E2M1FN, block = [16], scale = f8E4M3FN, global = mul"


def test_variant_and_portable(run):
    tensor = sample(FORMATS["nvfp4"], (4, 64), global_scale=0.5)
    call = run, tensor, NVFP4, "global", "scales=s.npy,global=0.5", "--profile"
    general = dequantize(*call, "--variant=general")
    assert general != dequantize(*call, "--variant=direct")
    assert general != dequantize(*call, "--variant=general", "--portable")


def test_a_whole_scale_and_a_shape(run):
    tensor = sample(FORMATS["nvfp4"], (3, 7), whole_scale=0.25)
    dequantize(run, tensor, NVFP4, "whole", "whole=0.25,shape=3x7")


def test_zeros_and_offsets(run):
    zeros, offsets = np.uint8([[3, 9]]), np.float16([[0.5, -2]])
    format = Format("uint4", "float16", (8,), stores_zeros=True, offset="float16")
    np.save("z.npy", oracle.pack(zeros, 4))
    np.save("o.npy", offsets)
    scheme = "ui4, block = [8], scale = f16, zero = stored, offset = f16"
    tensor = sample(format, (1, 16), zeros=zeros, offsets=offsets)
    dequantize(run, tensor, scheme, "none", "scales=s.npy,zeros=z.npy,offsets=o.npy")
