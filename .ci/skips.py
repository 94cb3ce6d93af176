"""Usage: skips.py LIST BUILD_FOLDER...

Fails if the latest `./dev test` skipped something that the list does not expect.
"""

import re
import sys
from fnmatch import fnmatchcase
from pathlib import Path
from xml.etree import ElementTree

from lists import read_list


def cases_in(report):
    return ElementTree.parse(report).iter("testcase")


def skips_in(build):
    """Gives `TEST`, `TEST: CASE` for GoogleTest and pytest, or `TEST: WHAT IT PRINTED`."""
    for test in cases_in(build / "ctest.xml"):
        name = test.get("name")
        if test.get("status") in ("notrun", "disabled"):
            yield name
            continue
        for part in re.findall(r"^skipped: (.*)", test.findtext("system-out", ""), re.MULTILINE):
            yield f"{name}: {part}"
        report = build / "results" / f"{name}.xml"
        for case in cases_in(report) if report.exists() else []:
            if case.find("skipped") is not None or case.get("status") == "notrun":
                yield f"{name}: {case.get('classname')}.{case.get('name')}"


def main(list_file, *builds):
    expected = read_list(list_file)
    skips = sorted({skip for build in builds for skip in skips_in(Path(build))})
    for pattern in expected:
        if not any(fnmatchcase(skip, pattern) for skip in skips):
            print(f"expected to skip, but did not: {pattern}")
    unexpected = [s for s in skips if not any(fnmatchcase(s, pattern) for pattern in expected)]
    if unexpected:
        sys.exit("\n  ".join([f"These were skipped, and are not in {list_file}:", *unexpected]))
    print(f"{len(skips)} skips, all expected")


if __name__ == "__main__":
    main(*sys.argv[1:])
