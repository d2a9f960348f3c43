import sys

from apir_shield_ros.cli import main

sys.exit(main())
