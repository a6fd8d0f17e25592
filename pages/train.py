"""Can I do all this on my own data?"""

from ood_ui import job_panel, url_state
from ood_ui.page import errors, setup
from ood_ui.train import data, methods, runs

setup(
    "Train",
    "Choose data and a shift, check the splits, and train. A finished run appears on every page "
    "that fits it.",
)
view = url_state.tabs("view", {"benchmark": "A benchmark", "upload": "Your own data", "runs": "Your runs"})
job_panel.show_jobs("train", runs.show_finished)
with errors():
    if view == "runs":
        runs.show()
    elif (choice := data.choose_benchmark() if view == "benchmark" else data.choose_upload()) is not None:
        data.preview(choice.dataset)
        methods.show(choice)
