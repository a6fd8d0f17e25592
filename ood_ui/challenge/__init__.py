"""Everything below a rationale: the evidence for it, and the ways to test it and take it away."""

from ood_core.graphs.explanation import Explanation
from ood_core.runs.run import Run
from ood_ui import url_state
from ood_ui.challenge import edit, evidence, neighbours, scores, swap
from ood_ui.page import errors
from ood_ui.panels import panels_of


def show(run: Run, explanation: Explanation) -> None:
    own = panels_of(run)
    parts = {
        "evidence": evidence.show,
        **own,
        "swap": swap.show,
        "edit": edit.show,
        "nearest": neighbours.show,
        "scores": scores.show,
    }
    titles = {
        "swap": "Swap the environment",
        "nearest": "Nearest training graphs",
        "scores": "Scores and export",
    }
    chosen = url_state.tabs(
        "test", {name: titles.get(name, name.capitalize()) for name in parts}, next(iter(own), None)
    )
    with errors():
        parts[chosen](run, explanation)
