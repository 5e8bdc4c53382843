import sys

from mines_agents.cli import main

sys.exit(main())
