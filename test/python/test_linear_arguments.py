"""What `qview.linear` refuses, and the autotuner."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
import qview

W = qview.quantize(np.ones((8, 256), np.float32), "mxfp4")
EXPERTS = qview.quantize(np.ones((2, 8, 256), np.float32), "mxfp4")
X = np.ones((4, 256), np.float16)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((X[:, :255], W), {}, r"last axis of 256, for w of shape \(8, 256\); got shape \(4, 255\)"),
        ((X.astype(np.float64), W), {}, "dtype of x: expected .* got 'float64'"),
        ((X, X), {}, "w: expected a QuantizedTensor, got ndarray"),
        ((X, EXPERTS), {}, r"beside expert_offsets; got \(2, 8, 256\)"),
        ((X, W, X[0, :7]), {}, r"bias: expected shape \(8,\), got shape \(7,\)"),
        ((X, W, None, X), {}, r"out: expected shape \(4, 8\), got shape \(4, 256\)"),
        ((X, W, None, X[:, :8]), {"schedule": "general"}, "shares memory"),
        ((X, W), {"workspace": np.zeros(4, np.float32)}, "dtype of workspace"),
        ((X, W), {"expert_scales": X[0]}, "only beside expert_offsets"),
        ((X, EXPERTS), {"expert_offsets": [0, 4]}, r"expected shape \(3,\)"),
        ((X, EXPERTS), {"expert_offsets": [0, 5, 4]}, r"rise from 0 to the 4 rows .* \[0 5 4\]"),
        ((X, EXPERTS), {"expert_offsets": [0, 1, 3]}, "rise from 0 to the 4 rows"),
        ((X, W), {"device": 0}, "device: expected a str, got int"),
        ((X, W), {"schedule": "fast"}, "a name such as 'mma16'"),
        ((X[:, :64], qview.quantize(X[:, :64], "mxfp4")), {"schedule": "mma16"}, "at least 256"),
    ],
)
def test_wrong_arguments_are_named(arguments, options, message):
    with pytest.raises(qview.ArgumentError, match=message):
        qview.linear(*arguments, **options)


@pytest.mark.parametrize(
    ("schedule", "chip", "message"),
    [
        (qview.Schedule("wgmma"), "sm_80", "on sm_80: it needs sm_90a"),
        (qview.Schedule("mma", 16, stages=8), "sm_89", r"needs 2\d+ bytes .* can have 101376"),
        (qview.Schedule("mma", 256, stages=2), "sm_90a", "256 sums, and has 255 registers"),
        (qview.Schedule("mma", 12), "sm_90a", "power of two from 8 to 256, got 12"),
    ],
)
def test_a_schedule_that_does_not_fit_is_refused(schedule, chip, message):
    with pytest.raises(qview.CompileError, match=message):
        qview.linear(X, W, schedule=schedule, chip=chip)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "an array on a GPU to time, or a measure"),
        ({"measure": 3}, "measure: expected a function"),
        ({"measure": lambda call: None}, "the result of measure: expected one number, got None"),
        ({"measure": id, "candidates": "mma16"}, "candidates: expected a list .* got 'mma16'"),
        ({"measure": id, "candidates": qview.Schedule("mma")}, "candidates: expected a list"),
    ],
)
def test_what_autotune_refuses(options, message):
    with pytest.raises(qview.ArgumentError, match=message):
        qview.autotune(X, W, **options)


def test_numpy_does_not_take_a_quantized_tensor_for_an_array():
    for misuse in lambda: X @ W.T, lambda: np.asarray(W):
        with pytest.raises(qview.ArgumentError, match=r"dequantize\(\), or qview.linear"):
            misuse()


TUNE = """
import json, sys, numpy as np, qview
w = qview.quantize(np.ones((8, 256), np.float32), "mxfp4")

def run(call):
    with qview.simulating(counters=True) as runs:
        call()
    return runs[0]

if sys.argv[1] == "tune":
    count = lambda call: run(call).counters.matrix_operations
    choices = ["mma32", qview.Schedule("mma", 256), qview.Schedule("mma", 8, rows=64), "mma8"]
    best = qview.autotune(np.ones((4, 256), np.float16), w, candidates=choices, measure=count)
    assert best == choices[2], best
calls = [lambda m=m: qview.linear(np.ones((m, 256), np.float16), w) for m in (3, 5)]
# The tuned schedule would refuse this stride.
assert (qview.linear(np.ones((4, 260), np.float16)[:, :256], w) == 256).all()
print(json.dumps([run(call).block[0] for call in calls]))
"""


def test_a_tuned_schedule_is_kept_for_other_processes(tmp_path):
    environment = {**os.environ, "QVIEW_CACHE_DIR": str(tmp_path), "QVIEW_DEVICE": "sim"}
    for step in "tune", "use":
        command = [sys.executable, "-c", TUNE, step]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert json.loads(done.stdout) == [64, 128]
