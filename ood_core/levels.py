"""The three levels of task, and the code that serves each.

Everything else (registry, loop, run format, commands) is the same for all three.
"""

from dataclasses import dataclass
from typing import Literal

Level = Literal["graph", "node", "dynamic"]


@dataclass(frozen=True)
class LevelParts:
    """References for `lazy.resolve`."""

    feed: str  # (dataset, config, device) -> Feed
    user_dataset: str  # (path, settings) -> Dataset
    restore_dataset: str  # (info, encoder, folder) -> Dataset, from the files that `Dataset.files` gave
    explain_files: str  # (run, paths, target, read options) -> (explanations, notes)


LEVELS: dict[Level, LevelParts] = {
    "graph": LevelParts(
        "training.graph_feed:GraphFeed",
        "datasets.user_graphs:load",
        "datasets.user_graphs:restore",
        "analysis.explain:explain_files",
    ),
    "node": LevelParts(
        "training.node_feed:NodeFeed",
        "datasets.user_nodes:load",
        "datasets.user_nodes:restore",
        "analysis.explain_nodes:explain_files",
    ),
    "dynamic": LevelParts(
        "training.dynamic_feed:DynamicFeed",
        "datasets.user_dynamic:load",
        "datasets.user_dynamic:restore",
        "analysis.explain_dynamic:explain_files",
    ),
}
