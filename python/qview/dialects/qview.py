"""The qview dialect: a builder for each op, and a class for each attribute and type."""

from .._mlir_libs._qviewDialect import *  # noqa: F403
from ._parsed_attrs import *  # noqa: F403
from ._qview_enum_gen import *  # noqa: F403
from ._qview_ops_gen import *  # noqa: F403
