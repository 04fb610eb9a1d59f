import sys

from lector_widgets.cli import main

sys.exit(main())
