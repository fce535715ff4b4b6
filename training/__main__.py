"""`python -m training`. The code is in breastcad/training."""

import sys

from breastcad.training.cli import main

if __name__ == "__main__":
    sys.exit(main())
