"""Fills the pages in docs/reference from the source, and checks that each name is described."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

import fortran_module
import headers
import python_package
from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.util import logging

# Each is given the folder of Doxygen's output.
PAGES: dict[str, Callable[[Path], Iterator[str]]] = {
    "docs/reference/cpp": lambda xml: headers.entries("include/cistern/*.hpp", xml),
    "docs/reference/c": lambda xml: headers.entries("include/cistern/*.h", xml),
    "docs/reference/adapters": lambda xml: headers.entries("adapters/include/cistern/*", xml),
    "docs/reference/fortran": lambda _: fortran_module.entries(),
    "docs/reference/python": lambda _: python_package.entries(),
}

# The language says what these do, and a class's own description covers its constructors.
SPECIAL_MEMBER = re.compile(r"(\b\w+)::~?\1$|::operator(=|==|!=)$")


def read_headers(app: Sphinx, config: Config) -> None:
    config.breathe_projects = {"cistern": str(headers.run_doxygen(Path(app.doctreedir)))}


def fill_page(app: Sphinx, page: str, source: list[str]) -> None:
    """The entries replace the page's last paragraph, which is for the reader of a checkout."""
    if page in PAGES:
        entries = PAGES[page](Path(app.config.breathe_projects["cistern"]))
        source[0] = source[0].rpartition("\n\n")[0] + "\n\n" + "".join(entries)


def keep_namespace(_app: Sphinx, _domain: str, _kind: str, content: addnodes.desc_content) -> None:
    """Breathe removes the nodes with this tag, and `usm::free` would then look like any `free`."""
    for scope in content.parent[0].findall(addnodes.desc_addname):
        scope.tagname = "namespace"


def name_of(entry: addnodes.desc) -> str:
    declaration = entry[0]
    if declaration.get("is_multiline"):  # the lines before the last have template parameters
        declaration = declaration[-1]
    parts = (part for part in declaration if isinstance(part, addnodes.desc_name))
    scope = (part for part in declaration if isinstance(part, addnodes.desc_addname))
    name = "".join(part.astext() for part in (*scope, *parts))
    outer = entry.parent
    while outer is not None and not isinstance(outer, addnodes.desc):
        outer = outer.parent
    return name if outer is None else f"{name_of(outer)}::{name}"


def has_description(entry: addnodes.desc) -> bool:
    return any(isinstance(part, nodes.paragraph) and part.astext() for part in entry[-1])


def check_descriptions(app: Sphinx, page: nodes.document) -> None:
    """Overloads share a name, and one description is enough for them."""
    entries = list(page.findall(addnodes.desc))
    described = {name_of(entry) for entry in entries if has_description(entry)}
    log = logging.getLogger(__name__)
    for name in sorted({name_of(entry) for entry in entries} - described):
        if not SPECIAL_MEMBER.search(name):
            log.warning("%s has no description", name, location=app.env.docname)
    if app.env.docname in PAGES and not entries:
        log.warning("no names were found for this page", location=app.env.docname)


def setup(app: Sphinx) -> None:
    app.connect("config-inited", read_headers)
    app.connect("source-read", fill_page)
    app.connect("object-description-transform", keep_namespace)
    app.connect("doctree-read", check_descriptions)
