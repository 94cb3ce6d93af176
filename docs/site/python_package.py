"""The reference for Python. Griffe reads the package and its stubs, and imports nothing."""

import re
from collections.abc import Iterator

import griffe
from myst import ROOT, directive


def signature_of(name: str, function: griffe.Function) -> str:
    signature = function.signature(name=name, return_type=True)
    return re.sub(r"\b_core\.|\bself\b(, )?", "", signature)


def entry(name: str, item: griffe.Object, depth: int = 0) -> str:
    text = item.docstring.value if item.docstring else ""
    if item.is_attribute:
        annotation = f":type: {item.annotation}\n" if item.annotation else ""
        return directive("py:attribute", name, f"{annotation}\n{text}", depth)
    if item.is_function:
        kind = "py:method" if depth else "py:function"
        return directive(kind, signature_of(name, item), f"\n{text}", depth)

    members = item.all_members
    if "__init__" in members and "dataclass" not in item.labels:
        name = signature_of(name, members["__init__"]).removesuffix(" -> None")
    bases = " and ".join(f"`{base}`" for base in item.bases if "_core" not in str(base))
    if text and bases:
        text += f"\n\nIt derives from {bases}."
    inner = "".join(entry(n, member, 1) for n, member in members.items() if n[0] != "_")
    return directive("py:class", name, f"\n{text}\n\n{inner}")


def entries() -> Iterator[str]:
    folder = ROOT / "bindings/python"
    package = griffe.load("cistern", search_paths=[folder], allow_inspection=False)
    hooks = (module for name, module in sorted(package.modules.items()) if name[0] != "_")
    for module in (package, *hooks):
        yield f"## `{module.path}`\n\n{directive('py:module', module.path)}"
        yield f"{module.docstring.value}\n\n"
        functions = (n for n, f in module.members.items() if not f.is_alias and f.is_function)
        for name in map(str, module.exports or functions):
            if name[0] != "_":
                yield entry(name, module[name])
