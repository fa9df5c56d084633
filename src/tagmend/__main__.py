import sys

from tagmend.cli import main

sys.exit(main())
