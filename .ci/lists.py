"""Reads the lists in this folder. A line is `ENTRY | TEXT`, or a comment that starts with #."""

import sys
from pathlib import Path


def read_list(path):
    entries = {}
    for number, line in enumerate(Path(path).read_text().splitlines(), 1):
        if line.strip() and not line.startswith("#"):
            entry, _, text = (part.strip() for part in line.rpartition(" | "))
            if not entry or not text:
                sys.exit(f"{path}:{number}: expected an entry, then ' | ', then its text")
            entries[entry] = text
    return entries
