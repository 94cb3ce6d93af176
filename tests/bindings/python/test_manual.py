"""The manual's recipes in Python. Their assertions are their checks."""

import re
from pathlib import Path

MANUAL = Path(__file__).parents[3] / "docs"
RECIPE = re.compile(r"<!-- Python recipe: \w+ -->\n```python\n(.*?)```", re.DOTALL)


def test_each_recipe_runs(python):
    recipes = [code for page in MANUAL.glob("*.md") for code in RECIPE.findall(page.read_text())]
    assert recipes
    for code in recipes:
        python(code)
