"""Draws the manual's plots from the output of `cistern bench --only runs,small,sizes --json`."""

import argparse
import json
import re
from pathlib import Path

from matplotlib import rcParams, ticker
from matplotlib.figure import Figure

type Figures = dict[str, float]

OURS, PEER, BOUND = "#0072b2", "#8c8c8c", "#d55e00"
SECTIONS = ("runs", "small", "sizes")
TICKS = ((16, "KiB"), (256, "KiB"), (4, "MiB"), (64, "MiB"), (1, "GiB"))
UNITS = {"KiB": 2**10, "MiB": 2**20, "GiB": 2**30}


def draw_runs(figures: Figures) -> Figure:
    """A row for the traces of one queue and one for those of several: time, and footprint."""
    groups: dict[str, list[str]] = {}
    for name in figures:
        found = re.fullmatch(r"(\d+ traces of [^:]*): (.*)", name)
        if found and not name.endswith(", footprint"):
            groups.setdefault(found[1], []).append(found[2])
    if not groups:
        raise ValueError("it has no figures of the section runs")

    plot = Figure(figsize=(9, 5.2), layout="constrained")
    rows = plot.subplots(len(groups), 2, sharex="col", sharey="row", squeeze=False)
    for (time, memory), (group, allocators) in zip(rows, groups.items(), strict=True):
        allocators.sort(key=lambda allocator: figures[f"{group}: {allocator}"])
        for allocator in allocators:
            colour = OURS if allocator.startswith("Cistern") else PEER
            nanoseconds = figures[f"{group}: {allocator}"]
            time.bar_label(time.barh(allocator, nanoseconds, color=colour), fmt=" {:,.0f}")
            if footprint := figures.get(f"{group}: {allocator}, footprint"):
                memory.bar_label(memory.barh(allocator, footprint, color=colour), fmt=" {:.2f}")
        time.set_title(group, loc="left")
        time.invert_yaxis()
        memory.margins(x=0.12)
    time.set_xscale("log")
    time.set_xlim(10, 4 * time.get_xlim()[1])
    time.xaxis.set_major_formatter("{x:,.0f}")
    time.set_xlabel("Nanoseconds for each allocation or free (log scale)")
    memory.set_xlabel("Footprint: peak reserved ÷ peak live bytes")
    return plot


def draw_transfers(figures: Figures) -> Figure:
    """The benchmark gives Cistern's microseconds at each size, and their ratio to each peer's."""
    plot = Figure(figsize=(9, 3.6), layout="constrained")
    ways = {"up": "Upload", "down": "Download"}
    for axes, (way, title) in zip(plot.subplots(1, 2, sharey=True), ways.items(), strict=True):
        rates: dict[str, dict[int, float]] = {}
        for name, value in figures.items():
            if found := re.fullmatch(rf"((\d+) ([KMG]iB) {way})(?: over (.*))?", name):
                size, peer = int(found[2]) * UNITS[found[3]], found[4]
                ours = size / figures[found[1]] / 1000
                rates.setdefault(peer or "Cistern", {})[size] = ours * value if peer else ours
        if not rates:
            raise ValueError("it has no figures of the sections small or sizes")

        for who, points in rates.items():
            if who == "pinned":
                style = {"label": "Pinned memory", "color": BOUND, "linestyle": "--"}
            else:
                style = {
                    "label": f"Pageable, by {who}",
                    "color": OURS if who == "Cistern" else PEER,
                }
            axes.plot(*zip(*sorted(points.items()), strict=True), marker=".", **style)
        axes.set_title(title, loc="left")
        axes.set_xscale("log", base=2)
        ticks = {n * UNITS[unit]: f"{n} {unit}" for n, unit in TICKS}
        axes.xaxis.set_major_locator(ticker.FixedLocator(list(ticks)))
        axes.xaxis.set_major_formatter(ticker.FixedFormatter(list(ticks.values())))
        axes.grid(color="#e6e6e6")
    first = plot.axes[0]
    first.set_ylabel("GB/s")
    first.set_ylim(bottom=0)
    plot.legend(*first.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return plot


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the output of cistern bench --json")
    parser.add_argument("folder", type=Path, help="where runs.svg and transfers.svg go")
    arguments = parser.parse_args()
    rcParams.update({"axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False})
    rcParams.update(
        {"svg.hashsalt": "cistern", "text.parse_math": False}
    )  # the same file each time

    try:
        results = json.loads(arguments.results.read_bytes())
        figures = {f["name"]: f["value"] for f in results["figures"] if f["section"] in SECTIONS}
        plots = {"runs": draw_runs(figures), "transfers": draw_transfers(figures)}
        arguments.folder.mkdir(parents=True, exist_ok=True)
        for name, plot in plots.items():
            plot.suptitle(results["device"], x=0.99, horizontalalignment="right", fontsize="small")
            plot.savefig(arguments.folder / f"{name}.svg", metadata={"Date": None, "Creator": None})
    except (KeyError, TypeError):
        parser.error(f"{arguments.results} is not the output of cistern bench --json")
    except (OSError, ValueError) as cause:
        parser.error(f"cannot plot {arguments.results}: {cause}")


if __name__ == "__main__":
    main()
