"""A released module path, which is now `mines_agents.progress`."""

import sys

from mines_agents import progress

sys.modules[__name__] = progress
