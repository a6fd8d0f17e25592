"""A method's own pictures of one explanation: `panels/VIEW.py` has `show(run, explanation)`."""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec

from ood_core.graphs.explanation import Explanation
from ood_core.runs.run import Run

Panel = Callable[[Run, Explanation], None]


def panels_of(run: Run) -> dict[str, Panel]:
    modules = {view: f"{__name__}.{view}" for view in run.record.views if view.isidentifier()}
    return {view: import_module(module).show for view, module in modules.items() if find_spec(module)}
