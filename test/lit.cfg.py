"""Configures the FileCheck tests. Run them with `.venv/bin/lit build/test`."""

import os
import sysconfig
from pathlib import Path

import lit.formats

config = globals()["config"]
config.name = "QView"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs", "compatibility", "execution", "oracle", "peers", "python", "unit"]
config.test_source_root = str(Path(__file__).parent)

toolkit = Path(sysconfig.get_path("purelib"), "nvidia", "cu13")
config.environment["CUDA_HOME"] = str(toolkit)
config.environment["PATH"] = os.pathsep.join(
    [*config.tool_folders, str(toolkit / "bin"), os.environ["PATH"]]
)
