"""Runs the steps, each in processes of its own, and keeps one JSON report up to date."""

import argparse
import collections
import datetime
import importlib.util
import json
import os
import platform
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from .log import Item
from .supervisor import Worker, supervise

ROOT = Path(__file__).resolve().parents[2]
#: In order, with each one's share of the time. What a step leaves goes to the later ones.
SHARES = {"probes": 1.0, "timings": 1.5, "matmul": 4.0, "sanitizer": 1.5, "execution": 4.0}
GOOD = {"passed", "skipped", "observed"}
SANITIZER_SAMPLE = 16
DESCRIBE = """
import json, qview
try:
    found = qview.device()
except qview.Error as error:
    raise SystemExit(str(error))
print(json.dumps({
    "name": found.name, "description": found.description, "chip": found.chip,
    "qview": qview.__version__,
}))
"""


def compare_bits(tested: dict[str, Item], simulated: dict[str, Item]) -> Item:
    """Each output on the tested device must be one that the simulator gave in the same test."""
    items = {}
    for name, item in tested.items():
        ours, theirs = item.get("outputs"), simulated.get(name, {}).get("outputs")
        if ours and theirs:
            items[name] = {"status": "passed" if set(ours) <= set(theirs) else "failed"}
    return {"status": "finished" if items else "nothing to compare", "items": items}


class Check:
    def __init__(self, options: argparse.Namespace, device: Item, scratch: Path) -> None:
        self.options = options
        self.scratch = scratch
        self.started = time.monotonic()
        self.results: dict[str, Item] = {}
        self.report: Item = {
            "version": 1,
            "date": datetime.datetime.now(datetime.timezone.utc).isoformat(timespec="seconds"),
            "python": platform.python_version(),
            "device": device,
            "rehearsal": device["name"] == "sim",
            "complete": False,
            "passed": False,
            "results": self.results,
        }

    def worker(self, name: str, *command: str, device: str | None = None) -> dict[str, Worker]:
        paths = [str(ROOT / folder) for folder in ("tools", "test", "bench")]
        paths.append(os.environ.get("PYTHONPATH", ""))
        environment = {
            "PYTHONPATH": os.pathsep.join(filter(None, paths)),
            "QVIEW_DEVICE": device or self.options.device,
            "QVIEW_CACHE_DIR": str(self.scratch / "cache"),
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        }
        return {name: Worker(command, environment, self.scratch / name)}

    def pytest(self, sample: int | None) -> list[str]:
        tests = str(self.options.tests)
        command = [sys.executable, "-m", "pytest", tests, f"--rootdir={tests}", "-c", os.devnull]
        command += ["-q", "-p", "no:cacheprovider", "-p", "gpu_check.recorder"]
        return command + ([f"--sample={sample}"] if sample else [])

    def probes(self) -> dict[str, Worker]:
        return self.worker("probes", sys.executable, "-m", "gpu_check.probes")

    def timer(self, module: str) -> dict[str, Worker]:
        side = self.options.side or (512 if self.report["rehearsal"] else 16384)
        peers = [f"--peers={self.options.peers}"] if self.options.peers else []
        command = [sys.executable, "-m", f"gpu_check.{module}", f"--side={side}", *peers]
        return self.worker(module, *command)

    def timings(self) -> dict[str, Worker]:
        return self.timer("timings")

    def matmul(self) -> dict[str, Worker]:
        if importlib.util.find_spec("torch"):
            return self.timer("matmul")
        self.results["matmul"] = {"status": "skipped", "reason": "it needs torch", "items": {}}
        return {}

    def sanitizer(self) -> dict[str, Worker]:
        toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin")
        program = shutil.which("compute-sanitizer", path=f"{os.environ['PATH']}:{toolkit}")
        if self.report["rehearsal"] or program is None:
            reason = "it needs a GPU" if self.report["rehearsal"] else "it is not installed"
            self.results["compute-sanitizer"] = {"status": "skipped", "reason": reason, "items": {}}
            return {}
        workers: dict[str, Worker] = {}
        for tool in ("memcheck", "racecheck"):
            # The runtime finds the end of a kernel's parameters by a call that fails.
            flags = [f"--tool={tool}", "--error-exitcode=86", "--report-api-errors=no"]
            command = [program, *flags, *self.pytest(SANITIZER_SAMPLE)]
            workers |= self.worker(f"compute-sanitizer {tool}", *command)
        return workers

    def execution(self) -> dict[str, Worker]:
        command = self.pytest(self.options.sample)
        return self.worker("tests on the device", *command) | self.worker(
            "tests on the simulator", *command, device="sim"
        )

    def save(self, workers: dict[str, Worker]) -> None:
        self.results |= {name: worker.result() for name, worker in workers.items()}
        if "tests on the device" in workers:
            self.results["same bits"] = compare_bits(
                *(self.results[name]["items"] for name in workers)
            )
        self.report["seconds"] = round(time.monotonic() - self.started, 1)
        unfinished = self.options.report.with_name(self.options.report.name + ".unfinished")
        unfinished.write_text(json.dumps(self.report, indent=1) + "\n")
        unfinished.replace(self.options.report)

    def run(self) -> None:
        self.save({})
        steps = [step for step in SHARES if step in self.options.steps]
        for index, step in enumerate(steps):
            left = self.options.seconds - (time.monotonic() - self.started)
            seconds = left * SHARES[step] / sum(SHARES[later] for later in steps[index:])
            print(f"Running {step}, for at most {seconds:.0f} s", flush=True)
            self.run_step(getattr(self, step)(), seconds)
        self.report["complete"] = True
        self.report["passed"] = all(
            result["status"] in ("finished", "skipped")
            and all(item["status"] in GOOD for item in result["items"].values())
            for result in self.results.values()
        )
        self.save({})

    def run_step(self, workers: dict[str, Worker], seconds: float) -> None:
        supervise(list(workers.values()), seconds, lambda: self.save(workers))

    def print_summary(self) -> None:
        for name, item in self.results.get("timings", {}).get("items", {}).items():
            if "microseconds" in item:
                print(f"  {name:32}{item['microseconds']:12.1f} us{item['gb_per_s']:10.1f} GB/s")
        for name, item in self.results.get("matmul", {}).get("items", {}).items():
            if "microseconds" in item:
                print(f"  {name:56}{item['microseconds']:12.1f} us")
        for name, result in self.results.items():
            counts = collections.Counter(item["status"] for item in result["items"].values())
            details = ", ".join(f"{count} {status}" for status, count in sorted(counts.items()))
            print(f"{name}: {result['status']} ({result.get('reason') or details or 'no results'})")
            bad = [
                (key, item) for key, item in result["items"].items() if item["status"] not in GOOD
            ]
            for key, item in bad[:5]:
                print(f"  {item['status']}: {key}")
        if self.report["rehearsal"]:
            print("The simulator stood in for the GPU, so none of this is evidence about hardware.")
        verdict = "Passed" if self.report["passed"] else "Failed"
        print(f"{verdict} in {self.report['seconds']} s. The report is {self.options.report}")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="gpu-check", description="Checks QView and its simulator against a GPU."
    )
    add = parser.add_argument
    add("--device", default="cuda", help="cuda (the default), cuda:N, or sim to rehearse")
    add("--report", type=Path, default=Path("gpu-report.json"), help="the JSON file to write")
    add("--seconds", type=float, default=560, help="the time for all steps together (560)")
    add("--steps", nargs="+", choices=SHARES, default=list(SHARES), help="by default, all")
    add("--tests", type=Path, default=ROOT / "test/execution", help="the folder of tests")
    add("--sample", type=int, metavar="N", help="run only N of the tests")
    add("--side", type=int, help="of the timed square matrix, a multiple of 128 (16384)")
    add("--peers", type=Path, help="the peers' kernels, from gpu_check.peers")
    options = parser.parse_args()
    if options.side is not None and (options.side <= 0 or options.side % 128):
        parser.error(f"--side: expected a positive multiple of 128, got {options.side}")
    return options


def main() -> int:
    options = parse_options()
    # This process never loads the driver itself, so nothing on the GPU can take it down.
    described = subprocess.run(
        [sys.executable, "-c", DESCRIBE],
        env=os.environ | {"QVIEW_DEVICE": options.device},
        capture_output=True,
        text=True,
    )
    if described.returncode:
        reason = described.stderr.strip().removeprefix("QVIEW_DEVICE: ")
        sys.exit(f"gpu-check: {reason}\nWithout a GPU, --device=sim rehearses on the simulator.")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as scratch:
        check = Check(options, json.loads(described.stdout), Path(scratch))
        try:
            check.run()
        except KeyboardInterrupt:
            print("Interrupted.")
        except OSError as error:
            sys.exit(f"gpu-check: {error}")
    check.print_summary()
    return 0 if check.report["passed"] else 1


if __name__ == "__main__":
    sys.exit(main())
