"""What the execution tests share. Inputs are seeded, and expected values come from the oracle."""

from .arrays import BLOCK, aligned_copy, grid_for, unwritten
from .reads import Read, check_reads
from .sampling import THOROUGH, rotation
from .targets import (
    CHIPS,
    COPIERS,
    DEFAULT,
    SIMULATED,
    TARGETS,
    Target,
    needs_tma,
    simulator_only,
    tuned_targets,
)
from .tensors import VARIED_FORMATS, argument, random_scales, random_tensor, scheme_of
from .views import MLIR_TYPES, View

__all__ = [
    "BLOCK",
    "CHIPS",
    "COPIERS",
    "DEFAULT",
    "MLIR_TYPES",
    "SIMULATED",
    "TARGETS",
    "THOROUGH",
    "VARIED_FORMATS",
    "Read",
    "Target",
    "View",
    "aligned_copy",
    "argument",
    "check_reads",
    "grid_for",
    "needs_tma",
    "random_scales",
    "random_tensor",
    "rotation",
    "scheme_of",
    "simulator_only",
    "tuned_targets",
    "unwritten",
]
