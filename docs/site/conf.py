"""Sphinx's settings for the site that `./dev docs` builds. Any warning fails the build.

The source folder is the project's root, so that a link means the same there as in a checkout.
"""

import re
import sys
from pathlib import Path

from sphinx.application import Sphinx

sys.path.insert(0, str(Path(__file__).parent))

project = html_title = "Cistern"
extensions = ["myst_parser", "breathe", "reference"]
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**.md", "traces/README.md"]
exclude_patterns = ["build*", ".*"]
myst_heading_anchors = 4
highlight_language = "none"

breathe_default_project = "cistern"
breathe_default_members = ("members", "undoc-members")
breathe_show_include = False
toc_object_entries = False
# Breathe drops `requires` clauses, so overloads that differ only in those look alike.
suppress_warnings = ["duplicate_declaration.cpp"]

html_theme = "sphinx_book_theme"
html_theme_options = {
    "use_download_button": False,
    "footer_content_items": [],
    "navbar_persistent": [],  # a second search box
}
html_copy_source = False


def add_navigation(_app: Sphinx, page: str, source: list[str]) -> None:
    """The site's navigation is the README's list of pages, with a part for each heading."""
    if page != root_doc:
        return
    for part in source[0].partition("\n## Manual\n")[2].split("\n### ")[1:]:
        caption = part.partition("\n")[0]
        pages = "\n".join(re.findall(r"^\| \[.*?\]\((.*?)\)", part, re.MULTILINE))
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{pages}\n```\n"


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_navigation)
