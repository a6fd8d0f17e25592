import csv
import io

import networkx as nx
import numpy as np
from playwright.sync_api import expect

from ood_core.datasets.planted_communities import generate


def test_a_click_moves_to_a_neighbour(app):
    app.open("showcases?data=planted-communities&method=nil")
    for text in (
        "Invariant part",
        "Variant part",
        "ranks stable columns above spurious ones",
        "ahead of ERM",
    ):
        expect(app.main).to_contain_text(text)
    expect(app.page.locator(".scene canvas")).to_have_count(2)
    invariant, variant = app.scenes()
    assert [(n["x"], n["y"]) for n in invariant["nodes"]] == [(n["x"], n["y"]) for n in variant["nodes"]]
    neighbour = sorted(invariant["nodes"], key=lambda node: node["radius"])[-2]
    app.click_scene(neighbour["x"], neighbour["y"])
    expect(app.main).to_contain_text(f"Node {neighbour['key']}:")
    assert f"node={neighbour['key']}" in app.page.url


def test_an_uploaded_graph_gets_a_prediction_for_every_node(app):
    graph = generate(60, np.full(3, 1 / 3), [9], "mine").graph
    network = nx.Graph()
    for row, node in enumerate(graph.ids):
        network.add_node(f"n{node}", **{name: values[row].item() for name, values in graph.node_data.items()})
    network.add_edges_from((f"n{u}", f"n{v}") for u, v in graph.edges)
    app.open("inspect?source=upload&data=planted-communities&method=nil&node=n5")
    app.upload("mine.graphml", "\n".join(nx.generate_graphml(network)).encode())
    expect(app.main).to_contain_text("Node n5:")
    rows = list(csv.DictReader(io.StringIO(app.download("Every node's prediction as CSV").decode())))
    assert [row["node"] for row in rows] == list(network)
    assert np.mean([row["prediction"] == network.nodes[row["node"]]["class"] for row in rows]) > 0.6


def test_a_higher_temperature_blurs_both_attention_maps(app):
    def entropies():
        titles = app.main.get_by_text("/T), entropy")
        expect(titles).to_have_count(2)
        return np.array([float(title.split()[-1]) for title in titles.all_inner_texts()])

    app.open("inspect?data=spurious-motif&method=goodformer&temperature=4")
    expect(app.main).to_contain_text("before and after adaptation")
    blurred = entropies()
    app.press("0.25")
    expect(app.main).not_to_contain_text(f"softmax(E/T), entropy {blurred[0]:.2f}")
    assert (entropies() < blurred).all()
