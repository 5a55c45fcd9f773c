"""Writes the saved results into the docs, wherever a page has `<!-- table: NAME -->` and then `<!-- /table -->`."""

import re

import accuracy
import results
from worker import ROOT

PAGES = [ROOT / "README.md", ROOT / "models" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
_MARKED = re.compile(r"(<!-- table: (.+?) -->\n).*?(<!-- /table -->)", re.DOTALL)
_NONE = "No figures are saved.\n"


def saved_tables():
    """As Markdown, by name."""
    tables, figures = results.load("tables"), results.load("accuracy")
    for name in accuracy.TABLES:
        header, rows = accuracy.table_of(figures, accuracy.measures_in(name))
        if len(header) > 1:
            tables[name] = {"header": header, "rows": rows}
    return {name: results.markdown(**table, aligned=False) for name, table in tables.items()}


def with_tables(text, tables):
    return _MARKED.sub(lambda mark: f"{mark[1]}\n{tables.get(mark[2], _NONE)}\n{mark[3]}", text)


def main():
    tables = saved_tables()
    for page in PAGES:
        text = page.read_text(encoding="utf-8")
        for name in {mark[2] for mark in _MARKED.finditer(text)} - tables.keys():
            print(f"{page.name}: no figures are saved for the table {name!r}")
        if (new := with_tables(text, tables)) != text:
            page.write_text(new, encoding="utf-8")


if __name__ == "__main__":
    main()
