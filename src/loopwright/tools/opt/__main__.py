import sys

from loopwright.tools.opt import main

sys.exit(main())
