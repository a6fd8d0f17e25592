"""A graph's nodes by learned cluster, the pooled graph, and each cluster's part in the prediction."""

import numpy as np
import streamlit as st

from ood_core.analysis.explain import task_column
from ood_core.figures.draw import draw, shared_frame
from ood_core.figures.factors import cluster_bars, cluster_marks, pooled_graph
from ood_core.figures.palette import TRUTH, category
from ood_core.graphs.explanation import Explanation
from ood_core.runs.run import Run
from ood_ui.graph_view import line, picture
from ood_ui.page import legend, plot, theme


def show(run: Run, explanation: Explanation) -> None:
    graph, views, task = explanation.graph, explanation.views, run.info.task
    assignments, logits = views["clusters"], views["cluster_logits"]
    marks = cluster_marks(graph, assignments)
    entries = [(f"cluster {number + 1}", category(number), "dot") for number in range(assignments.shape[1])]
    legend(entries + [("known truth", TRUTH, "outline")] * bool(marks.outlined.any()))
    if task.type == "classes":
        best, second = np.argsort([-explanation.probabilities[name] for name in task.names], kind="stable")[
            :2
        ]
        parts, about = (
            logits[:, best] - logits[:, second],
            f"for {task.names[best]} over {task.names[second]}",
        )
    else:
        parts, about = (
            logits[:, task_column(task, explanation.target.task)],
            f"towards {explanation.target.task}",
        )
    left, middle, right = st.columns([5, 2.5, 3.5])
    with left:
        line(graph.name, "Nodes by cluster")
        picture(draw(graph, marks, theme(), 500, 270, shared_frame([explanation])), "Nodes by cluster")
    with middle:
        line("", "Pooled graph")
        picture(pooled_graph(assignments.sum(0), views["cluster_links"], theme()), "Pooled graph")
    with right:
        line(about, "Evidence")
        plot(cluster_bars(parts, "exact part of the logit", theme(), 260), f"cluster parts:{run.id}")
