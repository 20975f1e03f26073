"""Probes of rounding, NaNs and the elected lane."""

from collections.abc import Sequence

import numpy as np

from .probe import ALL_CHIPS, Experiment, probe


def per_lane(
    code: str, operands: Sequence[Sequence[int]], predicted: Sequence[int] | None
) -> Experiment:
    """Each thread takes a row of `operands` in %r0, %r1 and %r2, and gives %r4."""
    rows = np.zeros((len(operands), 4), np.uint32)
    rows[:, : len(operands[0])] = operands
    body = f"""
        ld.param.u64 %at, [operands];
        mad.wide.u32 %at, %thread, 16, %at;
        ld.global.v4.u32 {{%r0, %r1, %r2, %r3}}, [%at];
        {code}
        mad.wide.u32 %out, %thread, 4, %out;
        st.global.u32 [%out], %r4;"""
    expected = None if predicted is None else np.array(predicted, np.uint32)
    out = np.zeros(len(rows), np.uint32)
    return Experiment(".param .u64 operands", body, [rows], out, expected, threads=len(rows))


def pairs(rows: Sequence[Sequence[int]]) -> list[list[int]]:
    return [[half * 0x10001 for half in row] for row in rows]


@probe()
def elected_lane() -> Experiment:
    """elect.sync picks the lowest lane of its mask."""
    code = """
        mov.u32 %r4, 99;
        setp.eq.u32 %p, %r1, 0;
        @%p bra done;
        elect.sync %r4|%p, %r0;
      done:"""
    members = [0xF0F000A0 >> lane & 1 for lane in range(32)]
    operands = [(0xF0F000A0, member) for member in members]
    return per_lane(code, operands, [5 if member else 99 for member in members])


@probe(ALL_CHIPS)
def f16_fma_rounds_once() -> Experiment:
    """fma.rn.f16x2 rounds once, so an addend too small for f32 still breaks a tie."""
    # 3 x 683 = 2049 lies midway between 2048 and 2050; the addend is 2^-24, or its negative.
    operands = [(0x4200, 0x6156, 0x0001), (0x4200, 0x6156, 0x8001)]
    return per_lane("fma.rn.f16x2 %r4, %r0, %r1, %r2;", pairs(operands), [0x68016801, 0x68006800])


@probe(ALL_CHIPS)
def bf16_fma_rounds_once() -> Experiment:
    """fma.rn.bf16x2 rounds once, so an addend too small for f64 still breaks a tie."""
    # 7 x 37 = 259 lies midway between 258 and 260; the addend is 2^-100, or its negative.
    operands = [(0x40E0, 0x4214, 0x0D80), (0x40E0, 0x4214, 0x8D80)]
    return per_lane("fma.rn.bf16x2 %r4, %r0, %r1, %r2;", pairs(operands), [0x43824382, 0x43814381])


def nan_makers(infinity: int, one: int, sign: int) -> list[tuple[int, int, int]]:
    """Operands of fma: Inf x 0, Inf - Inf, and NaNs with a payload."""
    return [
        (infinity, 0, 0),
        (infinity, one, sign | infinity),
        (infinity | 1, one, 0),
        (one, one, sign | infinity | 0x55),
    ]


@probe(ALL_CHIPS)
def f16_nan_result() -> Experiment:
    """A NaN result in f16 is 0x7FFF."""
    operands = pairs(nan_makers(0x7C00, 0x3C00, 0x8000))
    return per_lane("fma.rn.f16x2 %r4, %r0, %r1, %r2;", operands, [0x7FFF7FFF] * 4)


@probe(ALL_CHIPS)
def bf16_nan_result() -> Experiment:
    """A NaN result in bf16 is 0x7FFF."""
    operands = pairs(nan_makers(0x7F80, 0x3F80, 0x8000))
    return per_lane("fma.rn.bf16x2 %r4, %r0, %r1, %r2;", operands, [0x7FFF7FFF] * 4)


@probe(ALL_CHIPS)
def f32_nan_result() -> Experiment:
    """A NaN result in f32 is 0x7FFFFFFF."""
    operands = nan_makers(0x7F800000, 0x3F800000, 0x80000000)
    return per_lane("fma.rn.f32 %r4, %r0, %r1, %r2;", operands, [0x7FFFFFFF] * 4)


NANS = [[0x7FC00000], [0x7F800001], [0x7FFFFFFF], [0xFFC01234]]


@probe()
def tf32_nearest_nans() -> Experiment:
    """The bits that cvt.rn.tf32.f32 gives for a NaN are not known."""
    return per_lane("cvt.rn.tf32.f32 %r4, %r0;", NANS, None)


@probe()
def tf32_toward_zero_nans() -> Experiment:
    """The bits that cvt.rz.tf32.f32 gives for a NaN are not known."""
    return per_lane("cvt.rz.tf32.f32 %r4, %r0;", NANS, None)
