"""The figures of the evaluation report, as SVG. No text from mail enters them."""

import io
import warnings

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, PercentFormatter

from sekisho.detect.evaluate.evaluation import CURVE
from sekisho.detect.evaluate.outcomes import REAL, Trial
from sekisho.detect.evaluate.replay import Replay
from sekisho.detect.evaluate.report_tables import COMPARED
from sekisho.detect.evaluate.report_words import Words
from sekisho.detect.evaluate.schedule import moment

_BLUE, _ORANGE = "#0b62a4", "#c85200"
_COLOURS = {"combined": _BLUE, "best": _BLUE, "cascade": _ORANGE, "paper": _ORANGE}


def caught_against_false_holds(trial: Trial, words: Words) -> str:
    figure = Figure((8, 3.8), layout="constrained")
    axes = _share_axes(figure.add_subplot(), words["share caught"])
    for name, outcomes in trial.detectors.items():
        axes.plot(CURVE, [outcomes.share(None, rate) for rate in CURVE], c=_COLOURS[name], label=words[name])
        axes.plot(max(outcomes.share(REAL), CURVE[0]), outcomes.share(None), "o", c=_COLOURS[name])
    axes.set(xscale="log", xlabel=words["false holds"], ylim=(-0.02, 1.02))
    marks = (0.001, 0.002, *CURVE[3:-1:2], 0.2)
    axes.set_xticks(marks, [f"{100 * mark:g}%" for mark in marks])
    return _svg(figure)


def fallout_against_size(replay: Replay, words: Words) -> str:
    """The paper's figure 7."""
    figure = Figure((8, 3.8), layout="constrained")
    labels = [*map(str, range(1, len(replay.classes))), "ω"]
    for rule, axes in zip(COMPARED, figure.subplots(1, 2, sharex=True, sharey=True), strict=True):
        _share_axes(axes, words["fallout"]).set(xscale="log", xlabel=words["class size"], ylim=(-0.03, 1.08))
        for i, (label, size) in enumerate(zip(labels, replay.sizes, strict=True)):
            if (fallout := replay.tally(rule, classes=slice(i, i + 1)).fallout) is not None:
                axes.plot(size, fallout, "o", c=_COLOURS[rule], ms=4, label=words[rule])
                axes.annotate(label, (size, fallout), (4, 1), textcoords="offset points", size=8)
        axes.label_outer()
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    axes.xaxis.set_minor_formatter(FuncFormatter(lambda value, _: f"{value:,g}" * (f"{value:e}"[0] == "3")))
    axes.set_xlim(min(filter(None, replay.sizes)) / 2, max(replay.sizes) * 2)
    return _svg(figure)


def accuracy_over_time(replay: Replay, words: Words) -> str:
    """The paper's figures 8 and 9."""
    figure = Figure((8, 5), layout="constrained")
    grid = figure.subplots(2, 2, sharex=True, sharey="row")
    cycles = range(replay.schedule.cycles)
    for column, span in enumerate(("each cycle", "cumulative")):
        grid[0, column].set_title(words[span], size=10)
        for row, measure in enumerate(("recall", "fallout")):
            axes = _share_axes(grid[row, column], "" if column else words[measure])
            for rule in COMPARED:
                tallies = [replay.tally(rule, slice(0 if column else i, i + 1)) for i in cycles]
                shares = np.array([getattr(tally, measure) for tally in tallies], float)
                axes.plot(cycles, shares, ".-", c=_COLOURS[rule], label=words[rule])
    marks = cycles[:: 1 + (len(cycles) - 1) // 4]
    form = "%Y-%m-%d" if replay.schedule.days >= 1 else "%m-%d %H:%M"
    axes.set_xticks(marks, [moment(replay.schedule.beginning(i)).strftime(form) for i in marks])
    for axes in grid[1]:
        axes.tick_params("x", labelsize=8)
    return _svg(figure)


def _share_axes(axes: Axes, label: str) -> Axes:
    axes.set_ylabel(label)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return axes


def _svg(figure: Figure) -> str:
    named = {line.get_label(): line for axes in figure.axes for line in axes.get_legend_handles_labels()[0]}
    figure.legend(handles=list(named.values()), loc="outside upper center", ncols=2, frameon=False)
    output = io.StringIO()
    # Text stays text, so the browser's fonts draw the Japanese that matplotlib's own font lacks.
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(output, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    drawing = output.getvalue()
    return drawing[drawing.index("<svg") :]
