"""What the sections share: choosing a graph, and figures over seeds."""

from collections.abc import Mapping, Sequence

import streamlit as st

from ood_core.analysis.results import METRIC_TITLES, Result, lead, results_of
from ood_core.datasets.base import GraphDataset
from ood_core.datasets.examples import examples
from ood_core.figures.draw import draw, draw_rationale, shared_frame
from ood_core.figures.marks import LegendEntry, Marks, rationale_legend
from ood_core.figures.palette import TRUTH
from ood_core.figures.search_charts import seed_bars
from ood_core.graphs.explanation import Explanation
from ood_core.graphs.graph import Graph
from ood_core.runs.run import Run
from ood_ui import catalogue, maps, uploads, url_state, visitor
from ood_ui.explanations import explain_shared
from ood_ui.graph_view import picture, verdict_line
from ood_ui.page import plain, plot, theme

GRAPHS_PER_SPLIT = {"val": 18, "test": 6}
OWN = "own"


def candidates(run: Run) -> dict[str, Explanation]:
    """The graphs on offer, by their name in the URL. The visitor's own comes first."""
    own = maps.placed(run, uploads.current())
    found = {} if own is None else {OWN: own}
    if not catalogue.has_data(run):
        stand_ins = examples(run.info.kind)
        explanations = explain_shared(run, stand_ins)
        return found | {f"example-{number}": explanation for number, explanation in enumerate(explanations)}
    dataset = catalogue.dataset_of(run)
    if isinstance(dataset, GraphDataset):
        graphs = {
            f"{split}-{index}": graph
            for split, count in GRAPHS_PER_SPLIT.items()
            for index, graph in enumerate(dataset.split(split)[:count])
        }
        found |= dict(zip(graphs, explain_shared(run, list(graphs.values())), strict=True))
    return found


def pick_graph(
    run: Run, offered: Mapping[str, Explanation], label: str, key: str, default: str | None = None
) -> Explanation:
    titles = {name: _title(run, name, explanation.graph) for name, explanation in offered.items()}
    # A new upload is what the visitor wants to see, whatever was chosen before.
    if key == "graph" and OWN in offered and st.session_state.get("architectures:seen") is not offered[OWN]:
        st.session_state["architectures:seen"] = offered[OWN]
        url_state.go(graph=None)
    return offered[
        url_state.select(label, key, titles, OWN if OWN in offered and key == "graph" else default)
    ]


def _title(run: Run, name: str, graph: Graph) -> str:
    if name == OWN:
        return f"your graph, {graph.num_nodes} nodes"
    if name.startswith("example"):
        return graph.name
    info = run.info
    facts = [info.task.names[graph.meta["y"]]] if info.task.type == "classes" and "y" in graph.meta else []
    facts += [info.environments[graph.meta["env"]]] if info.environments and "env" in graph.meta else []
    return f"{name.replace('-', ' ')}: {', '.join([*facts, f'{graph.num_nodes} nodes'])}"


def show_subject(run: Run, explanation: Explanation, width: int, height: int) -> None:
    """The graph and the prediction. Edges are lit only where they are the method's own choice."""
    graph = explanation.graph
    if explanation.post_hoc:
        marks = Marks.blank(graph)
        marks.outlined = marks.outlined if graph.truth is None else graph.truth.astype(bool)
        picture(draw(graph, marks, theme(), width, height, shared_frame([explanation])), graph.name)
    else:
        picture(draw_rationale(explanation, theme(), width, height), graph.name)
    verdict_line(explanation, run.info.task)


def subject_legend(explanations: Sequence[Explanation]) -> list[LegendEntry]:
    if not explanations[0].post_hoc:
        return rationale_legend(explanations, theme())
    return [("known truth", TRUTH, "outline")] * any(e.graph.truth is not None for e in explanations)


def compared(run: Run) -> list[Result]:
    """The run's own seeds; then, on the same data, its method's other variants and ERM."""
    results = results_of(other.record for other in visitor.store().runs() if other.info.name == run.info.name)
    own = next((result for result in results if result.first.group == run.record.group), Result([run.record]))
    alike = [result for result in results if result is not own and result.condition == own.condition]
    # A method that adds to the plain architecture search is also measured against that.
    plain_search = [r for r in alike if r.first.views == ["architecture"] and r.first.variant == "default"]
    variants = [r for r in alike if r.first.method == run.record.method and r not in plain_search]
    return [own, *variants, *plain_search, *(r for r in alike if r.first.method == "erm")]


def values(result: Result, metric: str, split: str = "test") -> list[float]:
    return [r.metrics[split][metric] for r in result.records if metric in r.metrics.get(split, {})]


def metric_title(run: Run) -> str:
    return METRIC_TITLES[run.info.task.metric]


def show_bars(rows: Mapping[str, Sequence[float]], x: str, lit: int = 1, number_format: str = ".3f") -> None:
    """Rows without a value are left out."""
    if known := {name: found for name, found in rows.items() if len(found)}:
        plot(seed_bars(known, theme(), x, lit, number_format))


def show_ablation(run: Run) -> None:
    """The test figure of everything comparable, and in words who leads."""
    results, metric = compared(run), run.info.task.metric
    show_bars(
        {result.title: values(result, metric) for result in results},
        f"test {metric_title(run)}; a dot per seed",
    )
    words = {1: "ahead of", -1: "behind", 0: "within the noise of", None: "too few seeds to rank against"}
    standings: dict[str, list[str]] = {}
    for other in results[1:]:
        if (ours := results[0].figure()) and (theirs := other.figure()):
            standings.setdefault(words[lead(ours, theirs, metric)], []).append(other.title)
    if standings:
        clauses = "; ".join(f"{word} {', '.join(titles)}" for word, titles in standings.items())
        st.caption(plain(f"{results[0].title}: {clauses}."))
