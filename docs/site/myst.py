"""What the parts of the reference share."""

from pathlib import Path

ROOT = Path(__file__).parents[2]


def directive(name: str, argument: str, body: str = "", depth: int = 0) -> str:
    """A directive in MyST's Markdown. One that holds others needs a longer fence than theirs."""
    fence = "`" * (5 - depth)
    return f"{fence}{{{name}}} {argument}\n{body}\n{fence}\n\n"
