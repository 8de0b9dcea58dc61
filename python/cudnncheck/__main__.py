"""Hands over to the real command."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores these, and the program under test would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    command = Path(__file__).parent / "bin/cudnncheck"
    os.execv(command, [command, *sys.argv[1:]])


if __name__ == "__main__":
    main()
