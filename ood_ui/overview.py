"""The parts of the Overview page."""

import streamlit as st

from ood_core.analysis.results import Result
from ood_core.datasets.spurious_motif import BASES, CLASSES, generate
from ood_core.figures.draw import draw, shared_frame
from ood_core.figures.marks import rationale_legend, rationale_marks
from ood_core.graphs.explanation import Explanation
from ood_core.methods.registry import BUILT_IN, method_class
from ood_core.runs.run import Run
from ood_ui import url_state, visitor
from ood_ui.explanations import explain_shared
from ood_ui.graph_view import line, picture, verdict_line
from ood_ui.page import legend, link, plain, theme

_FAMILIES = {
    "topology": ("Topology", "Split the graph, or its history, into an invariant and a variant part."),
    "vector": ("Vector", "Separate the factors inside the embedding."),
    "architecture": ("Architecture", "Search for a network that suits the graph, or survives the shift."),
    "baseline": ("Baselines", "What the fifteen are measured against."),
}


@st.cache_resource(show_spinner=False)
def _fooled(
    plain_id: str, invariant_id: str, _runs: tuple[Run, Run]
) -> tuple[list[tuple[Explanation, Explanation]], int]:
    """Fresh graphs whose motif sits on another motif's base, where ERM names that other motif and GIL is
    right.
    """
    graphs = generate(36, 0.0, True, [7], "example")
    pairs = zip(*(explain_shared(run, graphs) for run in _runs), strict=True)
    fooled = [
        (erm, gil)
        for erm, gil in pairs
        if erm.prediction == CLASSES[erm.graph.meta["env"]] and gil.prediction == CLASSES[gil.graph.meta["y"]]
    ]
    # First those where ERM's best edges lie in the base, and of them the small, which draw best.
    return sorted(
        fooled, key=lambda pair: ((pair[0].invariant & pair[0].graph.truth).sum(), pair[0].graph.num_nodes)
    ), len(graphs)


def show_example() -> None:
    store = visitor.store()
    runs = store.find("spurious-motif/erm"), store.find("spurious-motif/gil")
    pairs, tried = _fooled(runs[0].id, runs[1].id, runs)
    number = url_state.number("example", 0, 10**6, 0)
    pair = pairs[number % len(pairs)]
    graph, frame = pair[0].graph, shared_frame(pair)
    base, motif = BASES[graph.meta["env"]], CLASSES[graph.meta["y"]]
    *cells, story = st.columns([1.15, 1.15, 1], gap="medium")
    remarks = (f"follows the {base} (edges ranked post-hoc)", f"follows the {motif}")
    for cell, run, name, explanation, remark in zip(
        cells, runs, ("Plain ERM", "GIL"), pair, remarks, strict=True
    ):
        with cell.container(border=True, gap="xxsmall"):
            verdict_line(explanation, run.info.task, name)
            picture(draw(graph, rationale_marks(explanation), theme(), 360, 250, frame), f"{name} {remark}")
            line(remark)
    with story:
        st.markdown(
            f"The label is the small motif, here a **{motif}**. In training, nine in ten {base}s carried a "
            f"{CLASSES[graph.meta['env']]}, and that is plain ERM's answer. GIL reads the motif."
        )
        figures = [
            Result(
                [run.record for run in store.runs() if run.record.group == f"spurious-motif/{group}"]
            ).figure()
            for group in ("erm/default", "gil/default", "erm/strong")
        ]
        erm, gil, strong = (f"{figure.mean:.1%}" if figure else "unknown" for figure in figures)
        st.caption(
            f"Computed live, and picked: one of {len(pairs)} such cases in {tried} graphs, all larger than "
            f"in training. Test accuracy is {erm} for plain ERM and {gil} for GIL. An ERM with structural "
            f"features reaches {strong}, but finds the motif's edges less well."
        )
        st.button("Another example", on_click=url_state.go, kwargs={"example": number + 1})
    legend(rationale_legend(pair, theme()))


def show_ways_in() -> None:
    ways = {
        "showcases": "Browse the showcases",
        "inspect": "Inspect your own graph",
        "compare": "Compare methods",
        "train": "Train on your data",
    }
    for cell, (page, label) in zip(st.columns(len(ways)), ways.items(), strict=True):
        with cell.container(border=True):
            link(page, label)


def show_map() -> None:
    cards = [method_class(name).card for name in BUILT_IN]
    for family, (title, idea) in _FAMILIES.items():
        st.subheader(title, anchor=False)
        st.caption(idea)
        members = [card for card in cards if card.family == family]
        for start in range(0, len(members), 2):
            for cell, card in zip(st.columns(2), members[start : start + 2], strict=False):
                with cell.container(border=True, gap="xxsmall", height="stretch"):
                    st.markdown(f"**{card.title}** · {card.idea}")
                    st.markdown(f"${card.equation}$")
                    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                        mark = " · *partly a reconstruction*" * bool(card.reconstruction)
                        st.caption(plain(card.paper) + mark, help=plain(card.reconstruction) or None)
                        link(card.page, "See it")
    st.caption(f"Models run on: {visitor.device_name()}.")
