import pickle
import signal
import struct

import numpy as np
import pytest
import qview
from python_kernels import STORE, ptx

# Every thread stores its own index to the same word.
RACE = ptx(
    "",
    ".shared .b32 word;\nmov.u32 r0, %tid.x;\nst.shared.b32 [word], r0;",
)
ENDLESS = ptx("", "again:\nadd.s32 r0, r0, 1;\nbra again;")


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (-2, struct.pack("<i", -2)),
        (2**32 - 1, b"\xff" * 4),
        (1.5, struct.pack("<f", 1.5)),
        (np.float32(2.5), struct.pack("<f", 2.5)),
        (b"abcd", b"abcd"),
    ],
)
def test_scalar_parameters(value, expected):
    out = np.zeros(1, np.uint32)
    qview.simulate(STORE, "k", [out, value], block=1)
    assert out.tobytes() == expected


def test_none_is_a_null_pointer():
    with pytest.raises(qview.SimulationError) as caught:
        qview.simulate(STORE, "k", [None, 1], block=1)
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert error.kind == "invalid-access"
        assert STORE.splitlines()[error.ptx_line - 1].startswith("st.global")


def test_counters():
    out = np.zeros(1, np.uint32)
    assert qview.simulate(STORE, "k", [out, 1], block=1).counters is None
    counters = qview.simulate(STORE, "k", [out, 1], block=1, counters=True).counters
    [traffic] = counters.global_traffic
    assert (traffic.is_store, traffic.sectors, traffic.used_bytes) == (True, 1, 4)
    assert counters.instructions["global"] == 1


def test_hazard_checks_are_on_unless_turned_off():
    with pytest.raises(qview.SimulationError) as caught:
        qview.simulate(RACE, "k", [], block=64)
    assert caught.value.kind == "race"
    assert qview.simulate(RACE, "k", [], block=64, hazards=False).kernel == "k"


def test_a_warning_names_its_block_and_thread():
    """Thread 1 signals an mbarrier with a bulk copy, and has no fence after the `init`."""
    body = """.shared .align 16 .b8 tile[16];
        .shared .b64 full;
        ld.param.u64 d0, [source];
        mov.u32 r0, %tid.x;
        setp.eq.u32 p, r0, 0;
        @p ret;
        mbarrier.init.shared.b64 [full], 1;
        mbarrier.arrive.expect_tx.shared.b64 _, [full], 16;
        cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [d0], 16, [full];
        wait:
        mbarrier.try_wait.parity.shared.b64 p, [full], 0;
        @!p bra wait;"""
    run = qview.simulate(ptx(".param .u64 source", body), "k", [np.zeros(16, np.uint8)], block=2)
    [warning] = run.warnings
    assert (warning.kind, warning.block, warning.thread) == ("missing-fence", (0, 0, 0), (1, 0, 0))


def test_nested_blocks_inherit_options_and_each_lists_its_runs():
    with qview.simulating(hazards=False) as outer:
        qview.simulate(RACE, "k", [], block=64)
        with qview.simulating(counters=True) as inner:
            qview.simulate(RACE, "k", [], grid=2, block=64)
    assert [(run.grid, run.counters is None) for run in outer] == [
        ((1, 1, 1), True),
        ((2, 1, 1), False),
    ]
    assert inner == outer[1:]


def test_the_step_limit():
    with pytest.raises(qview.SimulationError) as caught:
        qview.simulate(ENDLESS, "k", [], step_limit=1000)
    assert caught.value.kind == "step-limit"


def test_a_signal_handler_can_end_a_launch():
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            qview.simulate(ENDLESS, "k", [], step_limit=2**62)
    finally:
        signal.signal(signal.SIGALRM, previous)


def test_bad_ptx_names_its_line():
    with pytest.raises(qview.SimulationError, match="frobnicate") as caught:
        qview.simulate(ptx("", "frobnicate.b32 r0;"), "k", [])
    assert (caught.value.kind, caught.value.ptx_line) == ("invalid-ptx", 9)


@pytest.mark.parametrize(
    ("args", "options", "message"),
    [
        ([None], {}, "2"),
        ([None, np.float64(1)], {}, "argument 1.*4.*8"),
        (np.zeros(2), {}, "args: expected a list or a tuple, got ndarray"),
        ([None, 1], {"hazard": False}, "simulator option: expected one of .* got 'hazard'"),
        ([None, 1], {"schedule": "soon"}, "schedule: expected one of 'late', 'eager', 'random'"),
        ([None, 1], {"seed": -1}, "seed: expected at least 0, got -1"),
    ],
)
def test_refusals(args, options, message):
    with pytest.raises(qview.Error, match=message):
        qview.simulate(STORE, "k", args, **options)
