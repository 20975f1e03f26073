import sys

from ..log import Log
from . import PROBES

sys.exit(Log().work_through({name: probe.check for name, probe in PROBES.items()}))
