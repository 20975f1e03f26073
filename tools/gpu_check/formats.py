"""What is timed. Every kernel gives f16."""

from oracle import FORMATS, Format

TIMED = {
    "mxfp6": FORMATS["mxfp6_e2m3"],
    "mxfp4": FORMATS["mxfp4"],
    "nvfp4": FORMATS["nvfp4"],
    "fp8": Format("float8_e4m3fn", "float32", (128,)),
    "int4": Format("int4", "float16", (128,)),
}
#: The chip that the peers' kernels are compiled for.
PEER_CHIP = "sm_90a"
