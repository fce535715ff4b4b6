"""Start the BreastCAD app. This is also the entry point of a Hugging Face Space."""

import sys

from breastcad.cli import main

if __name__ == "__main__":
    sys.exit(main(["app", *sys.argv[1:]]))
