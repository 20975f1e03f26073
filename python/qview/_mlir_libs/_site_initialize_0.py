"""MLIR's bindings look for this module, and give every new `Context` these dialects."""

from ._qviewDialect import _register_dialects as register_dialects

__all__ = ["register_dialects"]
