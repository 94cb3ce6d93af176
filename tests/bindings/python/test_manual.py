"""The manual's recipes in Python. Their assertions are their checks."""

import re
from pathlib import Path

MANUAL = Path(__file__).parents[3] / "docs"
RECIPE = re.compile(r"^<!-- Python recipe: \w+ -->\n```python\n(.*?)^```$", re.M | re.S)


def test_each_recipe_runs():
    recipes = [
        (page, code) for page in MANUAL.glob("*.md") for code in RECIPE.findall(page.read_text())
    ]
    assert recipes
    for page, code in recipes:
        exec(compile(code, page, "exec"), {})
