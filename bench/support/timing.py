"""Wall-clock times of the compiler's command."""

import statistics
import subprocess
import timeit


def time_qview_opt(source: str, chip: str, output: str, repeat: int) -> float:
    """The median seconds from text to `--emit=output`, starting the process included."""
    command = ["qview-opt", f"--qview-pipeline=chip={chip}", f"--emit={output}"]
    times = timeit.repeat(
        lambda: subprocess.run(command, input=source.encode(), stdout=subprocess.PIPE, check=True),
        number=1,
        repeat=repeat,
    )
    return statistics.median(times)
