"""What is this?"""

from ood_ui import overview
from ood_ui.page import errors, setup

setup(
    "OOD Lens",
    "Graph models lean on shortcuts that break when the data changes. See what a model relies on, "
    "and whether that survives.",
)
with errors():
    overview.show_example()
    overview.show_ways_in()
    overview.show_map()
