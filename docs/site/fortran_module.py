"""The reference for Fortran. A name's description is the comment above its declaration."""

import re
from collections.abc import Iterator

from myst import ROOT, directive


def entry(signatures: list[str], text: str) -> str:
    heads = "\n   ".join(signatures)
    body = " ".join(text.split()).replace("`", "``")
    return directive("eval-rst", "", f".. describe:: {heads}\n\n   {body}")


def entries() -> Iterator[str]:
    source = "".join(part.read_text() for part in sorted(ROOT.glob("bindings/fortran/*.f90.in")))

    def comment_above(declaration: str) -> str:
        found = re.search(rf"((?:^ *!.*\n)*)^ *{declaration}", source, re.MULTILINE)
        return re.sub(r"(?m)^ *!", "", found[1]) if found else ""

    yield "## Procedures\n\n"
    for name in re.findall(r"\w+", " ".join(re.findall(r"(?m)^ *public :: (.*)", source))):
        # A generic name has the arguments of the procedures behind it.
        listed = re.search(rf"interface {name}\n *module procedure (.*)", source)
        specific = listed[1].replace(", ", "|") if listed else f"{name}(?:_@suffix@)?"
        forms = re.findall(rf"(?:subroutine|function) (?:{specific})(\(.*?\))", source)
        text = comment_above(rf"(?:interface|subroutine|\w.* function) {name}\b")
        yield entry([name + arguments for arguments in forms or [""]], text)

    yield "## Types\n\n"
    for line, name in re.findall(r"(?m)^ *(type,.*public :: (\w+))$", source):
        yield entry([f"type({name})"], comment_above(f"{re.escape(line)}$"))

    yield "## Constants\n\n"
    for line in re.findall(r"(?m)^ *(\w.*parameter, public :: .*)", source):
        yield entry(re.findall(r"(\w+) =", line), comment_above(re.escape(line)))
    # The build takes the values of `stat` from this header too.
    codes = (ROOT / "include/cistern/status.h").read_text()
    for text, name in re.findall(r"(?:/\*\* ([^*]*) \*/\s*)?(CISTERN_\w+) = \d", codes):
        yield entry([name.lower()], text)
