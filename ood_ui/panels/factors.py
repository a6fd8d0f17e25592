"""A graph's nearest stored graphs in each channel."""

from ood_core.graphs.explanation import Explanation
from ood_core.runs.run import Run
from ood_ui.factors.channel_maps import show_neighbours


def show(run: Run, explanation: Explanation) -> None:
    show_neighbours(run, explanation, "panel neighbours")
