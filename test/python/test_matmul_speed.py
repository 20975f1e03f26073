"""The script that judges GPU timings, on made-up reports."""

import json
import runpy
from pathlib import Path

import pytest

main = runpy.run_path(Path(__file__).parents[2] / "bench/matmul_speed.py")["main"]
# Format, side, M, and the microseconds of cuBLAS, QView and Triton.
TIMES = [
    ("MXFP4", 16384, 1, 200, 50, 60),
    ("MXFP4", 8192, 1, 50, 20, 25),
    ("MXFP4", 8192, 64, 50, 40, 30),
    ("int4", 8192, 512, 96, 100, 300),
]


def write_report(path, rehearsal=False):
    facts = [
        {"format": f, "side": side, "tokens": m, "kernel": k, "microseconds": t, "bytes": 135e6}
        for f, side, m, *times in TIMES
        for k, t in zip(("cuBLAS", "QView", "Triton"), times, strict=True)
    ]
    timings = {
        "device copy": {"gb_per_s": 3000},
        "mxfp4, dequantize tma": {"gb_per_s": 2910, "bytes": 7e8},
        "mxfp4, dequantize direct": {"gb_per_s": 2000, "bytes": 7e8},
    }
    results = {"matmul": {"items": dict(enumerate(facts))}, "timings": {"items": timings}}
    header = {"rehearsal": rehearsal, "date": "2000-01-01", "device": {"description": "a mock"}}
    path.write_text(json.dumps(header | {"results": results}))
    return path


def get_results(capsys):
    rows = [line for line in capsys.readouterr().out.splitlines() if line.startswith("|")]
    return [row.split(" | ")[-1].rstrip(" |") for row in rows[2:7]]


def test_each_target_is_judged_by_its_worst_case(tmp_path, capsys):
    main(write_report(tmp_path / "report.json"), tmp_path / "plot.svg")
    expected = ["97%, met", "90%, missed", "125%, met", "75%, missed", "96%, met"]
    assert get_results(capsys) == expected
    assert "<svg" in (tmp_path / "plot.svg").read_text()


def test_without_a_gpu_nothing_counts_as_measured(tmp_path, capsys):
    main(tmp_path / "missing.json")
    assert get_results(capsys) == ["not measured"] * 5
    with pytest.raises(SystemExit, match="measures no speed"):
        main(write_report(tmp_path / "report.json", rehearsal=True))
