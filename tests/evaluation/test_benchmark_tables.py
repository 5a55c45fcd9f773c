"""The docs show the saved figures."""

import tables


def test_a_marked_table_is_replaced_and_the_text_around_it_stays():
    page = "before\n<!-- table: a -->\nold\n<!-- /table -->\nbetween\n<!-- table: b -->\n<!-- /table -->\n"
    filled = tables.with_tables(page, {"a": "| new \\1 |\n", "b": "| other |\n"})
    assert filled == page.replace("old", "\n| new \\1 |\n").replace("b -->\n", "b -->\n\n| other |\n\n")


def test_the_docs_show_the_saved_figures():
    saved = tables.saved_tables()
    texts = {page.name: page.read_text(encoding="utf-8") for page in tables.PAGES}
    stale = [name for name, text in texts.items() if tables.with_tables(text, saved) != text]
    assert stale == [], "run benchmarks/tables.py"
