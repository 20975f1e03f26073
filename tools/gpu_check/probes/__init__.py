"""Small kernels for the rules of PTX that the manual does not settle."""

from . import arithmetic, copies, matrices
from .probe import PROBES, Probe

__all__ = ["PROBES", "Probe", "arithmetic", "copies", "matrices"]
