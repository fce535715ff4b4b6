import sys

from breastcad.cli import main

sys.exit(main())
