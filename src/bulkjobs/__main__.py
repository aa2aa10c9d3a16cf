import sys

from bulkjobs.entrypoints.cli import main

sys.exit(main())
