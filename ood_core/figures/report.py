"""A one-file HTML report that works offline."""

import json
from collections.abc import Mapping, Sequence
from html import escape

from ood_core.figures import network, svg
from ood_core.figures.draw import draw, shared_frame
from ood_core.figures.marks import rationale_legend, rationale_marks, score_range
from ood_core.figures.palette import LIGHT
from ood_core.figures.scene import scene
from ood_core.graphs.explanation import Explanation

MAX_GRAPHS = 50
_TOP_EDGES = 8
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #262730; max-width: 1080px; margin: 2rem auto; padding: 0
1rem; }
.row { display: flex; flex-wrap: wrap; gap: 1rem; } h2, td { overflow-wrap: anywhere; }
.card { border: 1px solid #dde; border-radius: 8px; padding: 0 1rem 1rem; width: 480px; }
.scene { width: 480px; height: 340px; } .note { color: #6b7280; font-size: 13px; }
.warning { background: #fff6dd; padding: .4rem .6rem; border-radius: 6px; }
table { border-collapse: collapse; width: 100%; font-size: 13px; } td, th { text-align: left; border-top: 1px
solid #eef; }
"""


def html_report(results: Mapping[str, Sequence[Explanation]], notes: Sequence[str] = ()) -> str:
    """`results` holds, under each run's name, its explanations of the same graphs."""
    by_graph = list(zip(*results.values(), strict=True))
    scenes: list[dict[str, object]] = []
    body = [f"<p class=note>{escape(note)}</p>" for note in notes]
    if len(by_graph) > MAX_GRAPHS:
        body.append(
            f"<p class=warning>The first {MAX_GRAPHS} of {len(by_graph):,} graphs. Export CSV for all.</p>"
        )
    for explanations in by_graph[:MAX_GRAPHS]:
        same = all(e.graph.num_edges == explanations[0].graph.num_edges for e in explanations)
        key, height = svg.legend(rationale_legend(explanations, LIGHT), 0, 960, LIGHT)
        body.append(
            f"<h2>{escape(explanations[0].graph.name)}</h2>{svg.document(960, height, key)}<div class=row>"
        )
        for name, explanation in zip(results, explanations, strict=True):
            frame, marks = shared_frame(explanations if same else [explanation]), rationale_marks(explanation)
            if frame is None:
                picture = draw(explanation.graph, marks, LIGHT, 480, 340, labels=True)
            else:
                scenes.append(scene(frame, marks, LIGHT, 480, 340, labels=True))
                picture = f"<div class=scene></div><p class=note>{frame.caption}</p>"
            body.append(_card(name, explanation, picture))
        body.append("</div>")
    data = json.dumps(scenes).replace("<", "\\u003c")
    start = 'document.querySelectorAll(".scene").forEach((element, i) => drawScene(vis, element, scenes[i]));'
    script = f"<script>{network.script()}\nconst scenes = {data};\n{start}</script>" if scenes else ""
    policy = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:"
    return (
        '<!doctype html><html lang=en><meta charset=utf-8><meta http-equiv="Content-Security-Policy" '
        f'content="{policy}">'
        f"<title>OOD Lens report</title><style>{_STYLE}{network.STYLE}</style><h1>OOD Lens report</h1>"
        f"{''.join(body)}{script}</html>"
    )


def _card(name: str, explanation: Explanation, picture: str) -> str:
    graph = explanation.graph
    rows = [
        "".join(f"<td>{escape(graph.node_labels[end])}" for end in graph.edges[edge])
        + f"<td>{explanation.edge_scores[edge]:.3f}"
        for edge in (-explanation.edge_scores).argsort(kind="stable")[:_TOP_EDGES]
    ]
    remarks = ["Post-hoc ranking"] * explanation.post_hoc + [score_range(explanation), *explanation.notes]
    return (
        f"<div class=card><h3>{escape(name)}: {escape(explanation.verdict)}</h3>"
        + "".join(f"<p class=warning>{escape(warning)}</p>" for warning in explanation.warnings)
        + f"{picture}<p class=note>{escape(' · '.join(remarks))}</p>"
        + f"<table><tr><th>source<th>target<th>score{''.join(f'<tr>{row}' for row in rows)}</table></div>"
    )
