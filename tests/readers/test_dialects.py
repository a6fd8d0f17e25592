"""What other tools write, and what would pass for an edge list without being one."""

import json

import networkx as nx
import numpy as np
import pytest
from rdkit import Chem

from ood_core.errors import LensError
from ood_core.readers import read_bytes, read_together
from tests.support.graphs import edge_set

PAW = {frozenset(edge) for edge in ("ab", "bc", "ca", "cd")}
ETHANOL = Chem.MolFromSmiles("CCO")
CYTOSCAPE_ROWS = "".join(f"{n},pp,{u} (pp) {v}\n" for n, (u, v) in enumerate(["ab", "bc", "ca", "cd"]))


def read(name, text):
    return read_bytes(name, text.encode())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("networkx.txt", "a b {'weight': 4, 'kind': 'x'}\nb c {}\nc a {'weight': np.float64(1.5)}\nc d {}"),
        ("cytoscape.sif", "a pp b\nc pd a b d"),
        ("cytoscape.csv", "SUID,interaction,name\n" + CYTOSCAPE_ROWS),
        ("networkx.adjlist", "# made by networkx\na b c\nb c\nc d\nd"),
        ("yed.tgf", "a First one\nb\nc\nd\n#\na b\nb c likes\nc a\nc d"),
        ("arrows.txt", "a -> b -> c\nc -> a\nc -- d"),
        ("python.txt", "[('a', 'b'), ('b', 'c'), ('c', 'a'), ('c', 'd')]"),
        ("table.md", "| source | target |\n|---|---|\n| a | b |\n| b | c |\n| c | a |\n| c | d |"),
        ("r.txt", '"from" "to"\n"1" "a" "b"\n"2" "b" "c"\n"3" "c" "a"\n"4" "c" "d"'),
        ("r.csv", "V1,V2\na,b\nb,c\nc,a\nc,d"),
        ("uv.csv", "u,v\na,b\nb,c\nc,a\nc,d"),
    ],
)
def test_each_dialect_gives_the_same_graph(name, text):
    (graph,) = read(name, text).graphs
    assert (edge_set(graph), graph.num_nodes) == (PAW, 4)


@pytest.mark.parametrize("network", [nx.karate_club_graph(), nx.grid_2d_graph(3, 3)])
@pytest.mark.parametrize("data", [True, False])
def test_networkx_edge_lists_lose_no_edge(network, data):
    (graph,) = read("g.txt", "\n".join(nx.generate_edgelist(network, data=data))).graphs
    assert edge_set(graph) == {frozenset(map(str, edge)) for edge in network.edges}


@pytest.mark.parametrize(
    "text",
    [
        "source,target\n1,2.0\n2,3.0\n3,4.0\n4,1.0",
        "[[0, 1, 2, 3], [1, 2, 3, 0]]",
        json.dumps(nx.to_numpy_array(nx.cycle_graph(4)).tolist()),
    ],
)
def test_a_square_is_a_square_from_pandas_and_as_bare_json(text):
    assert read("g", text).graphs[0].degrees().tolist() == [2] * 4


@pytest.mark.parametrize(
    ("text", "what"),
    [
        ("@<TRIPOS>MOLECULE\nethanol\n3 2\n", "MOL2"),
        (Chem.MolToPDBBlock(ETHANOL), "PDB"),
        ("2\nsalt\nNa 0.0 0.0 0.0\nCl 2.4 0.0 0.0\n", "XYZ"),
        ("InChI=1S/C2H6O/c1-2-3/h3H,2H2,1H3", "InChI"),
        ("$RXN\n\n\n\n  1  0\n$MOL\n" + Chem.MolToMolBlock(ETHANOL), "reaction"),
        ("nodedef>name VARCHAR,label VARCHAR\na,A\n", "GDF"),
        ("<html><body>Not found</body></html>", "web page"),
        ("version https://git-lfs.github.com/spec/v1\nsize 12\n", "Git LFS"),
    ],
    ids=range(8),
)
def test_other_formats_are_named_and_not_taken_for_edges(text, what):
    with pytest.raises(LensError, match=f"data.txt is .*{what}"):
        read("data.txt", text)


@pytest.mark.parametrize(
    ("name", "text", "names"),
    [
        ("a.csv", "id,smiles\n#1,CCO\n2,CCN", ["#1", "2"]),
        ("a.csv", "source,target,smiles\nchembl,EGFR,CCO\nchembl,EGFR,CCN", ["CCO", "CCN"]),
        ("a.csv", ",smiles\n0,CCO\n1,CCN", ["CCO", "CCN"]),
        ("a.smi", "SMILES Name \nOCCO 1,2-diol\nCCO ethyl alcohol", ["1,2-diol", "ethyl alcohol"]),
        ("a.mol", Chem.MolToMolBlock(ETHANOL) * 2, ["a.mol #1", "a.mol #2"]),
        ("a.csv", "sentence,label\n#1 film,1\nA dull film,0", ["#1 film", "A dull film"]),
        ("a.tsv", 'sentence\tlabel\n"A, b"\t"two\nlines"\n"C, d"\tx\n"E, f"\tx', ["A, b", "C, d", "E, f"]),
    ],
    ids=range(7),
)
def test_every_molecule_and_sentence_is_read(name, text, names):
    assert [graph.name for graph in read(name, text).graphs] == names


def test_rows_that_are_left_out_are_named():
    shifted = read("a.csv", "sentence,label\nGood, really good,1\nA dull film,0")
    assert [graph.meta["columns"] for graph in shifted.graphs] == [{"label": "0"}]
    assert "left out 1 row with more cells than the header (first on line 2)" in shifted.notes[0]
    assert "left out 1 row as comments (first on line 3)" in read("a.csv", "from,to\na,b\n#c,a").notes[0]
    impossible = Chem.MolToMolBlock(Chem.MolFromSmiles("C(C)(C)(C)(C)C", sanitize=False))
    with pytest.raises(LensError, match=r"record 1.*valence"):
        read("a.sdf", impossible)


def test_an_accent_saved_apart_stays_in_its_word():
    assert read("a.csv", "sentence\nThe cafe\u0301 is fine").graphs[0].num_nodes == 4


def test_attributes_keep_their_lists_and_gaps():
    network = nx.Graph([("a", "b"), ("b", "c")])
    nx.set_node_attributes(network, [1, 2], "x")
    assert read("g.gml", "\n".join(nx.generate_gml(network))).graphs[0].node_data["x"].shape == (3, 2)
    (graph,) = read("n.csv", "id,fraud\na,TRUE\nb,\nc,FALSE").graphs
    assert np.array_equal(graph.node_data["fraud"], [1, np.nan, 0], equal_nan=True)
    (graph,) = read("g.json", '{"edges": [[0, 1]], "node_feat": [[1], [2], [3]], "y": [0, 1]}').graphs
    assert (graph.node_data["x"].shape, graph.meta["columns"]) == ((3, 1), {"y0": "0", "y1": "1"})


@pytest.mark.parametrize("header", ["name,team", "person,team", "id,comment"])
def test_a_node_table_is_known_by_the_edges_beside_it(header):
    files = {"n.csv": f"{header}\na,x\nb,y\nc,x".encode(), "e.csv": b"from,to\na,b\nb,c"}
    (graph,) = read_together("both", files).graphs
    assert [values.tolist() for values in graph.node_data.values()] == [["x", "y", "x"]]


def test_tables_that_share_no_id_are_not_joined():
    with pytest.raises(LensError, match=r"such as '1'.*such as '1\.0'"):
        read_together("both", {"n.csv": b"id,team\n1.0,x\n2.0,y", "e.csv": b"from,to\n1,2"})
