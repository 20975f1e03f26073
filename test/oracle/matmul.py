"""y = x · wᵀ in float64, and how far from it a result may be."""

import ml_dtypes
import numpy as np

from .scalars import Array

UNIT_ROUNDOFF = {"float16": 2.0**-11, "bfloat16": 2.0**-8, "float32": 2.0**-11}


def assert_product(y: Array, x: Array, weights: Array, bias: Array | None = None) -> None:
    """Within `(2u + K·2⁻²³)·Σ|xw|`, plus the rounding of the bias and of the result itself."""
    wide_x, wide_w = x.astype(np.float64), weights.astype(np.float64)
    added = 0.0 if bias is None else bias.astype(np.float64)
    exact = wide_x @ wide_w.T + added
    factor = 2 * UNIT_ROUNDOFF[x.dtype.name] + x.shape[-1] * 2.0**-23
    bound = factor * (np.abs(wide_x) @ np.abs(wide_w).T) + 2.0**-23 * np.abs(added)
    limits = ml_dtypes.finfo(y.dtype)  # type: ignore[no-untyped-call]
    bound += float(limits.eps) / 2 * (np.abs(exact) + bound) + float(limits.smallest_subnormal) / 2
    assert y.shape == exact.shape, f"got shape {y.shape}, expected {exact.shape}"
    wrong = ~(np.abs(y.astype(np.float64) - exact) <= bound)
    assert not wrong.any(), (
        f"{wrong.sum()} of {wrong.size} outputs are out of bounds, first at"
        f" {np.argwhere(wrong)[:4].tolist()}: got {y[wrong][:4]}, expected {exact[wrong][:4]}"
    )
