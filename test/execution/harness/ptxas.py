"""NVIDIA's assembler, where it is installed."""

import importlib.util
import shutil
import subprocess
import tempfile
from pathlib import Path


def find_ptxas():
    wheels = importlib.util.find_spec("nvidia")
    folders = wheels.submodule_search_locations if wheels else []
    found = [path for folder in folders for path in Path(folder).glob("cu13/bin/ptxas")]
    return found[0] if found else shutil.which("ptxas")


PTXAS = find_ptxas()


def assemble(kernel):
    """Gives the kernel back. The simulator would also run what the chip lacks."""
    if PTXAS is not None:
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "kernel.ptx")
            source.write_text(kernel.ptx)
            chip, cubin = kernel.manifest["chip"], source.with_suffix(".cubin")
            command = [PTXAS, f"-arch={chip}", "--warning-as-error", source, "-o", cubin]
            finished = subprocess.run(command, capture_output=True, text=True)
        assert finished.returncode == 0, finished.stderr
    return kernel
