"""libQView.so in a process where another compiler's LLVM is global, and at work."""

import hosts
import pytest
from test_one_process import STEPS


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize("other", ["triton", "iree"])
def test_beside(other, first, tmp_path):
    hosts.run_beside(
        STEPS[other], first, tmp_path, TRITON_CACHE_DIR=tmp_path, TRITON_ALWAYS_COMPILE="1"
    )
