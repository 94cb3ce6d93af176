"""The reference for C and C++: Doxygen reads the headers, and Breathe shows them."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, parse

from myst import ROOT, directive


def entries(pattern: str, xml: Path) -> Iterator[str]:
    concepts = [
        child(parse(path).getroot(), "compounddef") for path in sorted(xml.glob("concept*"))
    ]
    for header in sorted(ROOT.glob(pattern)):
        name = f"cistern/{header.name}"
        yield f"## `<{name}>`\n\n{directive('doxygenfile', name)}"
        for concept in concepts:  # Breathe leaves them out of a file
            if child(concept, "location").get("file") == name:
                yield directive("doxygenconcept", concept.findtext("compoundname", ""))


def run_doxygen(folder: Path) -> Path:
    """Returns the folder that Breathe reads."""
    folder.mkdir(parents=True, exist_ok=True)
    environment = os.environ | {"DOXYGEN_OUTPUT": str(folder)}
    subprocess.run(["doxygen", "docs/site/Doxyfile"], cwd=ROOT, env=environment, check=True)

    trees = {path: parse(path) for path in sorted(folder.glob("xml/*.xml"))}
    compounds = [compound for tree in trees.values() for compound in tree.findall("compounddef")]
    move_members_to_their_headers(compounds)
    for compound in compounds:
        tidy(compound)
    for path, tree in trees.items():
        tree.write(path)
    return folder / "xml"


def of_kind(compounds: list[Element], kind: str) -> list[Element]:
    return [compound for compound in compounds if compound.get("kind") == kind]


def child(parent: Element, tag: str) -> Element:
    return next(parent.iterfind(tag))


def move_members_to_their_headers(compounds: list[Element]) -> None:
    """Doxygen files a function under its namespace, but a reader needs to know its header."""
    files = {child(file, "location").get("file"): file for file in of_kind(compounds, "file")}
    for namespace in of_kind(compounds, "namespace"):
        for section in namespace.findall("sectiondef"):
            moved: dict[str | None, Element] = {}
            for member in section.findall("memberdef"):
                header = child(member, "location").get("file")
                if header not in moved:
                    moved[header] = SubElement(files[header], "sectiondef", section.attrib)
                    moved[header].extend([part for part in section if part.tag != "memberdef"])
                moved[header].append(member)
                child(member, "name").text = member.findtext("qualifiedname")
                # Sphinx cannot parse such a type.
                if member.findtext("type", "").startswith("typename decltype"):
                    child(member, "type").clear()
                    child(member, "type").text = "see_description"


def tidy(compound: Element) -> None:
    """Drops what is private or shown elsewhere, and puts the sections in their header's order."""
    for part in list(compound):
        is_hidden = part.get("prot", part.get("kind", "")).startswith(("private", "friend"))
        if is_hidden or part.tag == "innernamespace":
            compound.remove(part)
    compound[:] = sorted(compound, key=first_line)


def first_line(part: Element) -> int:
    return min((int(at.get("line", 0)) for at in part.iterfind("memberdef/location")), default=0)
