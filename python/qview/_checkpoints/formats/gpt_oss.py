"""The experts of gpt-oss, in MXFP4."""

from ..._scheme import Scheme
from ..refusals import Unsupported
from .layer import Layer, Reading
from .rows import in_rows

PARTS = ("blocks", "scales")


def read(layer: Layer) -> Reading:
    blocks = layer.take("blocks", ["uint8"])
    if blocks.ndim < 3 or blocks.shape[-1] != 16:
        raise Unsupported(
            f"{layer.stem}blocks has shape {blocks.shape}, expected rows of blocks of 16 bytes"
        )
    codes = blocks.reshape(*blocks.shape[:-2], blocks.shape[-2] * 16)
    return in_rows(layer, codes, Scheme.named("mxfp4"), "scales"), "gpt-oss mxfp4"
