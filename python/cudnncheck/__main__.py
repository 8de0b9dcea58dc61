"""Hands over to the real command."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores these, and the program under test would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    # It may also have set LC_CTYPE, so the environment is taken as it was at the start.
    entries = Path("/proc/self/environ").read_bytes().split(b"\0")
    environment = dict(entry.split(b"=", 1) for entry in entries if b"=" in entry[1:])
    command = str(Path(__file__).parent / "bin/cudnncheck")
    os.execve(command, [command, *sys.argv[1:]], environment)


if __name__ == "__main__":
    main()
