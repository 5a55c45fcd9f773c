"""List the people of a saved run, or mend them. A change reaches the records, crops, exports and report, or none."""

import argparse
from pathlib import Path

from livefeat.app import people
from livefeat.cli.options import number
from livefeat.display.console import say, show_table
from livefeat.exports.report import merge_command
from livefeat.exports.wording import clock

LOOKALIKES_SHOWN = 10
_id = number(int, 1, 10**9)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s RUN [merge A B... | remove A... | name A TEXT]"
    parser.add_argument("folder", type=Path, metavar="RUN", help="the folder that holds summary.json")
    changes = parser.add_subparsers(title="changes", dest="change", metavar="CHANGE", prog="livefeat people RUN")
    merge = changes.add_parser("merge", help="make B part of A")
    merge.add_argument("id", type=_id, metavar="A", help="the id that stays")
    merge.add_argument("others", type=_id, nargs="+", metavar="B", help="an id that becomes A")
    remove = changes.add_parser("remove", help="delete A's records and pictures, for good")
    remove.add_argument("ids", type=_id, nargs="+", metavar="A")
    name = changes.add_parser("name", help="give A a name, for the CSV, the annotated video and the report")
    name.add_argument("id", type=_id, metavar="A")
    name.add_argument("text", metavar="TEXT", help='"" takes the name away')


def run(args: argparse.Namespace) -> int:
    warnings = []
    if args.change == "merge":
        warnings = people.merge(args.folder, args.id, args.others)
    elif args.change == "remove":
        warnings = people.remove(args.folder, args.ids)
    elif args.change == "name":
        warnings = people.rename(args.folder, args.id, args.text)
    _list(args.folder)
    for warning in warnings:
        say(f"warning: {warning}", "yellow", error=True)
    return 0


def _list(folder: Path) -> None:
    saved = people.open_run(folder)
    if not saved.people:
        say(f"There is nobody in {folder}.")
        return
    rows = []
    for id_, person in saved.people.items():
        first, last = clock(person["spans"][0][0]), clock(person["spans"][-1][1])
        rows.append((id_, person.get("name", ""), person["frames"], person["crops"], len(person["spans"]), first, last))
    show_table(("id", "name", "frames", "crops", "appearances", "first", "last"), rows)
    for first, second in saved.summary.get("lookalikes", ())[:LOOKALIKES_SHOWN]:
        say(f"{first} and {second} look alike. If they are one person: {merge_command(folder, first, second)}", "dim")
