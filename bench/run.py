"""Runs the benchmarks one after another. Each prints Markdown, which is also saved."""

import argparse
import subprocess
import sys
from pathlib import Path

RUNNER = Path(__file__).resolve()
REPORTS = RUNNER.parents[1] / "build/bench"


def run(script: Path) -> bool:
    print(f"\n# bench/{script.name}\n", flush=True)
    with (
        subprocess.Popen(
            [sys.executable, "-u", script], stdout=subprocess.PIPE, text=True
        ) as child,
        (REPORTS / f"{script.stem}.md").open("w") as report,
    ):
        for line in child.stdout or ():
            print(line, end="", flush=True)
            report.write(line)
    return child.returncode == 0


def main() -> int:
    scripts = {path.stem: path for path in sorted(RUNNER.parent.glob("*.py")) if path != RUNNER}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(scripts)} (default: all)")
    names = parser.parse_args().names or list(scripts)
    for name in names:
        if name not in scripts:
            parser.error(f"no benchmark is called {name}; there are {', '.join(scripts)}")

    REPORTS.mkdir(parents=True, exist_ok=True)
    broken = [name for name in names if not run(scripts[name])]
    print(f"\nThe tables are saved in {REPORTS}")
    if broken:
        print(f"error: did not finish: {', '.join(broken)}", file=sys.stderr)
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main())
