"""Runs the benchmarks one after another. Each prints Markdown, which is also saved."""

import argparse
import subprocess
import sys
from pathlib import Path

RUNNER = Path(__file__).resolve()
REPORTS = RUNNER.parents[1] / "build/bench"
PAGE = RUNNER.parents[1] / "docs/performance.md"


def run(script: Path) -> bool:
    print(f"\n# bench/{script.name}\n", flush=True)
    with (
        subprocess.Popen(
            [sys.executable, "-u", script], stdout=subprocess.PIPE, text=True
        ) as child,
        (REPORTS / f"{script.stem}.md").open("w", encoding="utf-8") as report,
    ):
        for line in child.stdout or ():
            print(line, end="", flush=True)
            report.write(line)
    return child.returncode == 0


def publish(name: str) -> None:
    """Replaces the benchmark's figures in the manual."""
    before, start, rest = PAGE.read_text(encoding="utf-8").partition(f"<!-- bench/{name}.py -->\n")
    after = rest[rest.index("<!-- end -->") :]
    figures = (REPORTS / f"{name}.md").read_text(encoding="utf-8")
    PAGE.write_text(before + start + figures + after, encoding="utf-8")


def main() -> int:
    scripts = {path.stem: path for path in sorted(RUNNER.parent.glob("*.py")) if path != RUNNER}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(scripts)} (default: all)")
    parser.add_argument("--write", action="store_true", help=f"update {PAGE.name}")
    options = parser.parse_args()
    names = options.names or list(scripts)
    for name in names:
        if name not in scripts:
            parser.error(f"no benchmark is called {name}; there are {', '.join(scripts)}")

    REPORTS.mkdir(parents=True, exist_ok=True)
    broken = [name for name in names if not run(scripts[name])]
    print(f"\nThe tables are saved in {REPORTS}")
    if options.write:
        for name in set(names) - set(broken):
            publish(name)
    if broken:
        print(f"error: did not finish: {', '.join(broken)}", file=sys.stderr)
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main())
