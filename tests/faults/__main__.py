"""Run the product under faults, and check that nothing was lost or done twice.

With --faults 0 it also checks that no deadlock is logged and, given a few minutes, that memory and
connections stay flat. The exit status is 1 if any promise was broken.
"""

import argparse
import json
import signal
import sys
import tempfile
from collections import Counter
from dataclasses import asdict, fields
from pathlib import Path

from tests.faults.run import Plan, run

_EXAMPLES = 5  # printed of each broken promise


def main() -> int:
    parser = argparse.ArgumentParser("python -m tests.faults", description=__doc__)
    for each in fields(Plan):
        about = f"{each.metadata['help']} (default: {each.default:,})"
        parser.add_argument(f"--{each.name}", type=each.type, default=each.default, help=about)
    parser.add_argument("--output", type=Path, help="the folder for the logs and report.json")
    options = vars(parser.parse_args())
    folder = options.pop("output") or Path(tempfile.mkdtemp(prefix="bulkjobs-faults-"))
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the children are stopped

    print(f"Logs go to {folder}", file=sys.stderr)
    report = run(Plan(**options), folder, lambda line: print(line, file=sys.stderr))
    (folder / "report.json").write_text(json.dumps({"plan": options, **asdict(report)}, indent=2))
    for name, figure in report.figures.items():
        print(f"{name}: {figure}")
    seen = Counter()
    for promise, detail in report.violations:
        seen[promise] += 1
        if seen[promise] <= _EXAMPLES:
            print(f"BROKEN, {promise}: {detail}")
    print(f"Broken: {dict(seen)}" if seen else "Every promise held.")
    return 1 if seen else 0


if __name__ == "__main__":
    sys.exit(main())
