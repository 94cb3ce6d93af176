"""Usage: shown_commands.py LIST PAGE...

Prints each shell command that the pages show, once, unless the list says that CI cannot run it.
"""

import re
import sys
from pathlib import Path

from lists import read_list

FENCE = re.compile(r"^ *```([\w+]*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
SHELLS = {"", "sh", "bash", "shell", "console"}

# Code in running text is a command if it is a program with arguments, or starts with ./
INLINE_COMMAND = re.compile(r"([A-Z_]+=\S* )*(\./.*|[a-z][\w./+-]* .+)")


def commands_in(page):
    pieces = FENCE.split(page)
    for text, language, block in zip(
        pieces[::3], pieces[1::3] + [""], pieces[2::3] + [""], strict=True
    ):
        spans = (" ".join(span.split()) for span in re.findall(r"`([^`]+)`", text))
        yield from filter(INLINE_COMMAND.fullmatch, spans)
        if language in SHELLS:
            lines = block.replace("\\\n", " ").splitlines()
            yield from filter(None, (re.sub(r"(^|\s)#.*", "", line).strip() for line in lines))


def main(list_file, *pages):
    not_run = read_list(list_file)
    shown = dict.fromkeys(c for page in pages for c in commands_in(Path(page).read_text()))
    if stale := [command for command in not_run if command not in shown]:
        sys.exit("\n  ".join([f"These are in {list_file}, but on no page:", *stale]))
    print("\n".join(command for command in shown if command not in not_run))


if __name__ == "__main__":
    main(*sys.argv[1:])
