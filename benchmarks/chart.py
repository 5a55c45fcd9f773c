"""Draws error against time from the saved results of accuracy.py and speed.py."""

import argparse
import sys
from pathlib import Path

import results
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter
from speed import TRACK
from worker import ROOT

ERROR = "bioid eye centres"
"""The eye centres are the points that every system has."""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", nargs="?", type=Path, default=ROOT / "docs" / "images" / "error-against-time.png")
    out = parser.parse_args().out
    accuracy, speed = results.load("accuracy"), results.load("tables").get("speed")
    if not speed:
        sys.exit("no timings are saved: run speed.py with --save")
    times = dict(zip(speed["header"], next(row for row in speed["rows"] if row[0] == TRACK), strict=True))
    places = {
        name: (float(times[name]), row[ERROR]) for name, row in accuracy.items() if name in times and ERROR in row
    }

    figure = Figure((6.4, 3.8), dpi=130, layout="constrained")
    axes = figure.subplots()
    for name, place in places.items():
        colour, weight = ("#d1491e", "bold") if name == "livefeat" else ("#40566e", "normal")
        axes.plot(*place, "o", color=colour, markersize=8)
        axes.annotate(name, place, (8, -3), textcoords="offset points", color=colour, weight=weight)
    axes.set(
        xscale="log",
        xlabel="Milliseconds a frame, tracking one face on one core",
        ylabel="Eye centre error on BioID, in eye distances",
    )
    axes.margins(0.16)
    axes.set_ylim(bottom=0)
    axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}", minor_formatter=NullFormatter())
    axes.set_title("Lower and further left is better", loc="left")
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(out)


if __name__ == "__main__":
    main()
