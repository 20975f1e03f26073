"""Prints the peers' kernels as JSON, so that timing them needs neither Triton nor nvcc."""

import json

from support import toolkit_decode, triton_decode, triton_matmul
from support.peer_matmul import CASES

from .formats import PEER_CHIP, TIMED

if __name__ == "__main__":
    # Each takes codes, scales, the global scale and the output, then its unused pointers.
    kernels = {
        name: {
            "Triton": {"ptx": triton_decode.compile_kernel(format, "float16"), "unused": 2},
            "CUDA Toolkit": {
                "ptx": toolkit_decode.compile_kernels({"read": (format, "float16")}, PEER_CHIP),
                "unused": 0,
            },
        }
        for name, format in TIMED.items()
    }
    matmuls = {
        case: {
            "small": triton_matmul.build(format, "float16", triton_matmul.SMALL[format]).to_json(),
            "large": triton_matmul.build(format, "float16", triton_matmul.LARGE).to_json(),
        }
        for case, format in CASES.items()
    }
    print(json.dumps({**kernels, "matmul": matmuls}))
