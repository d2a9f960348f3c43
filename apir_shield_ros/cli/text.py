"""Plain text for a terminal."""

from collections.abc import Iterable, Iterator, Sequence


def printable(text: str) -> str:
    """A name from a file must not end a comment's line, or steer the terminal."""
    return "".join(char if char.isprintable() else " " for char in text)


def table(heads: Sequence[str], rows: Iterable[Sequence[str | float]]) -> Iterator[str]:
    """Indented lines, in which a column of text is aligned left and one of numbers right."""
    body = list(rows)
    is_text = [all(isinstance(row[i], str) for row in body) for i in range(len(heads))]
    cells = [[c if isinstance(c, str) else f"{c + 0.0:.4g}" for c in row] for row in (heads, *body)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        columns = zip(row, widths, is_text, strict=True)
        line = "  ".join(c.ljust(width) if left else c.rjust(width) for c, width, left in columns)
        yield f"  {line}".rstrip()
