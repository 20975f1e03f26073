"""Judges the times of `make gpu-check` against the targets, and draws them. It times nothing."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

DOCS = Path(__file__).resolve().parents[1] / "docs"
REPORT, PLOT = DOCS / "gpu-report.json", DOCS / "matmul-speed.svg"
TARGETS = {
    "dequantize, 16384²": "95% of a device copy's bandwidth",
    "Each tuned scheme, N = K = 16384, M ≤ 16": "Weights stream at 92% of that bandwidth",
    "4-bit, N = K = 8192, M = 1": "Ahead of every peer",
    "M from 17 to 511": "Never slower than cuBLAS or a peer",
    "M ≥ 512": "95% of cuBLAS",
}
#: For each format, side and M: each kernel's entry in the report.
Problems = dict[tuple[str, int, int], dict[str, Any]]


def read_problems(report: dict[str, Any]) -> Problems:
    problems: Problems = {}
    for item in report["results"].get("matmul", {}).get("items", {}).values():
        if "microseconds" in item:
            key = item["format"], item["side"], item["tokens"]
            problems.setdefault(key, {})[item["kernel"]] = item
    return problems


def judge(report: dict[str, Any]) -> Iterator[tuple[list[float], float]]:
    """For each target: the ratio in each case that it covers, and what they must reach."""
    timings = report["results"].get("timings", {}).get("items", {})
    copy = timings.get("device copy", {}).get("gb_per_s")
    best: dict[str, float] = {}
    for name, item in timings.items():
        if copy and "dequantize" in name and item.get("bytes", 0) > 2 * 16384**2:
            format = name.partition(",")[0]
            best[format] = max(best.get(format, 0), item["gb_per_s"] / copy)
    yield list(best.values()), 0.95

    streamed, single, middle, large = (list[float]() for _ in range(4))
    for (_, side, m), items in read_problems(report).items():
        times = {name: item["microseconds"] for name, item in items.items()}
        ours = [times.pop(name) for name in list(times) if name.startswith("QView")]
        if not ours or "cuBLAS" not in times:
            continue
        if side == 16384 and m <= 16 and copy:
            streamed.append(items["cuBLAS"]["bytes"] / min(ours) / 1e3 / copy)
        if side == 8192 and m < 512:
            (single if m == 1 else middle).append(min(times.values()) / min(ours))
        if m >= 512:
            large.append(times["cuBLAS"] / min(ours))
    yield from ((streamed, 0.92), (single, 1), (middle, 1), (large, 0.95))


def print_times(problems: Problems) -> None:
    kernels = list(dict.fromkeys(name for items in problems.values() for name in items))
    print(f"\nMicroseconds for a call.\n\n| Format | N = K | M | {' | '.join(kernels)} |")
    print("|---|--:|--:|" + "--:|" * len(kernels))
    for key, items in problems.items():
        cells = [f"{items[k]['microseconds']:.1f}" if k in items else "-" for k in kernels]
        print(f"| {' | '.join([*map(str, key), *cells])} |")


def draw(problems: Problems, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.5), layout="constrained")
    for axes, format in zip(figure.subplots(1, 2, sharey=True), ("MXFP4", "int4"), strict=True):
        lines: dict[str, dict[int, float]] = {}
        for (case, side, m), items in problems.items():
            if (case, side) == (format, 8192) and "cuBLAS" in items:
                for name, item in items.items():
                    speed_up = items["cuBLAS"]["microseconds"] / item["microseconds"]
                    lines.setdefault(name, {})[m] = speed_up
        for name, points in lines.items():
            axes.semilogx(list(points), list(points.values()), "o-", label=name, base=2)
        axes.set(title=f"{format}, N = K = 8192", xlabel="M", ylabel="Speed over f16 cuBLAS")
        axes.legend(handles=axes.lines)
    figure.savefig(path, metadata={"Date": None})


def main(source: Path = REPORT, plot: Path = PLOT) -> None:
    report = json.loads(source.read_text()) if source.exists() else {"results": {}}
    if report.get("rehearsal"):
        sys.exit(f"{source} is from the simulator, which measures no speed")
    if report["results"]:
        print(f"Measured on {report['device']['description']}, {report['date'][:10]}.")
        print("Each result is the worst case, with the better of QView's two layouts.\n")
    print("| Work | Target | Result |\n|---|---|---|")
    for (work, target), (ratios, needed) in zip(TARGETS.items(), judge(report), strict=True):
        result = "not measured"
        if ratios:
            result = f"{min(ratios):.0%}, {'met' if min(ratios) >= needed else 'missed'}"
        print(f"| {work} | {target} | {result} |")
    if problems := read_problems(report):
        print_times(problems)
        draw(problems, plot)
        print(f"\n![Speed beside cuBLAS]({plot.name})")


if __name__ == "__main__":
    main()
