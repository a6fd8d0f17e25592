"""The parts of the Environments page."""

import numpy as np
import streamlit as st

from ood_core.analysis import metrics
from ood_core.analysis.atlas import Atlas
from ood_core.datasets.base import GraphDataset
from ood_core.figures import charts
from ood_core.figures.draw import draw, shared_frame
from ood_core.figures.marks import edge_marks
from ood_core.figures.palette import category
from ood_core.runs.run import Run
from ood_ui import catalogue, maps, url_state
from ood_ui.explanations import explain_shared
from ood_ui.graph_view import gallery, is_correct, picture
from ood_ui.page import plain, plot, theme

TYPICAL = 3


def _clusters(run: Run) -> list[str]:
    return [f"cluster {number + 1}" for number in range(run.record.config["environments"])]


def colourings(run: Run) -> dict[str, maps.Colouring]:
    return {
        "inferred environment": (run.arrays["view/environment"], _clusters(run)),
        **Atlas(run).colourings(),
    }


def show_agreement_and_risk(run: Run) -> None:
    atlas, inferred, info = Atlas(run), run.arrays["view/environment"], run.info
    # Validation graphs are neither biased nor larger, so they show best what the clusters follow.
    rows = atlas["split"] == "val"
    if info.environments:
        other, names, what = atlas["env"], info.environments, f"true {info.environment_name}"
    else:
        bounds = np.unique(np.quantile(atlas["nodes"][rows], [1 / 3, 2 / 3]).astype(int))
        other, what = np.searchsorted(bounds, atlas["nodes"]), "size in nodes"
        names = [*(f"≤ {bound}" for bound in bounds), f"> {bounds[-1]}"]
    left, right = st.columns(2)
    with left:
        st.subheader("Are they real?", anchor=False)
        table = np.zeros((len(_clusters(run)), len(names)), int)
        np.add.at(table, (inferred[rows], other[rows]), 1)
        plot(
            charts.heatmap(
                table, _clusters(run), names, theme(), charts.label(what), height=250, number_format="d"
            ),
            "agreement",
        )
        figures = [f"**{metrics.nmi(inferred[rows], other[rows]):.2f}** with the {plain(what)}"]
        if info.task.type == "classes":
            figures.append(f"**{metrics.nmi(inferred[rows], atlas['y'][rows]):.2f}** with the label")
        if info.environments:
            test = atlas["split"] == "test"
            figures.append(
                f"on test graphs, {metrics.nmi(inferred[test], other[test]):.2f} with the {plain(what)}"
            )
        unknown = "This data has no known environments. " * (not info.environments)
        st.caption(
            f"{unknown}NMI on {rows.sum()} validation graphs (1 is a perfect match): {'; '.join(figures)}."
        )
    with right:
        st.subheader("Risk per environment", anchor=False)
        epochs = [record["epoch"] for record in run.record.history]
        risks = {
            name: (epochs, [r[f"risk {n}"] for r in run.record.history])
            for n, name in enumerate(_clusters(run))
        }
        plot(charts.lines(risks, theme(), "epoch", "training risk", 250), "risks")
        st.caption("An invariant predictor ends with about the same risk in every cluster.")


def show_typical(run: Run) -> None:
    st.subheader("Typical variant subgraphs", anchor=False)
    st.caption(
        "The training graphs nearest to each cluster's centre, with the variant part in the cluster's colour."
    )
    inferred, points = run.arrays["view/environment"], run.arrays["embedding/variant"].astype(np.float32)
    rows: list[int] = []
    for number in range(len(_clusters(run))):
        members = np.flatnonzero((inferred == number) & (Atlas(run)["split"] == "train"))
        if len(members):
            distances = np.linalg.norm(points[members] - points[members].mean(0), axis=1)
            distinct = np.unique(distances.round(3), return_index=True)[1]
            rows += members[distinct[:TYPICAL]].tolist()
    explained = dict(zip(rows, maps.explained_rows(run, rows, "typical"), strict=False))
    for number, name in enumerate(_clusters(run)):
        members_explained = [explanation for row, explanation in explained.items() if inferred[row] == number]
        if members_explained:
            title, *cells = st.container(border=True).columns([1, 3, 3, 3], vertical_alignment="center")
            title.markdown(f"**{name}**  \n{(inferred == number).mean():.0%} of graphs")
            for cell, explanation in zip(cells, members_explained, strict=False):
                marks = edge_marks(explanation.graph, np.where(explanation.invariant, "", category(number)))
                marks.edge_strength[:] = 0.3 if run.info.kind == "plain" else 0.8
                with cell:
                    picture(
                        draw(explanation.graph, marks, theme(), 330, 150, shared_frame([explanation])), name
                    )


@st.fragment
def show_timeline(run: Run) -> None:
    st.subheader("How the clusters formed", anchor=False)
    epochs, frames = run.arrays["timeline/epoch"], run.arrays["frame_coords/variant"]
    left, right = st.columns([1, 2], vertical_alignment="center")
    with left:
        frame = url_state.slider("Snapshot", "frame", 1, len(epochs), len(epochs)) - 1
        when = (
            "With the weights that were kept" if frame == len(epochs) - 1 else f"After {epochs[frame]} epochs"
        )
        st.caption(
            f"{when}. Variant embeddings of a sample of training graphs, by PCA: UMAP would show "
            "clusters too early."
        )
    names = [f"train {index}" for index in run.arrays["timeline/index"]]
    figure = charts.scatter_map(
        frames[frame], run.arrays["timeline/environment"][frame], _clusters(run), names, theme(), height=320
    )
    reach = 1.1 * float(np.abs(frames).max())
    with right:
        figure.update_layout(xaxis_range=[-reach, reach], yaxis_range=[-reach, reach])
        picked = maps.picked_points(plot(figure, "timeline", on_select="rerun"))
    if picked and isinstance(dataset := catalogue.dataset_of(run, "timeline"), GraphDataset):
        graphs = [dataset.split("train")[index] for index in run.arrays["timeline/index"][picked]]
        explanations = explain_shared(run, graphs)
        judged = [hit for e in explanations if (hit := is_correct(e, run.info.task)) is not None]
        st.markdown(
            f"**{len(graphs)} selected**" + (f": accuracy {np.mean(judged):.0%} in the end" if judged else "")
        )
        gallery(explanations[: maps.SHOWN], run.info.task, "timeline graphs")
