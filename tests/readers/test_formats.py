"""Files as other tools write them."""

import csv
import gzip
import io
import json
import os
import zipfile
from contextlib import suppress
from pathlib import Path

import networkx as nx
import numpy as np
import openpyxl
import pytest
import scipy.io
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

from ood_core.errors import LensError
from ood_core.readers import read_bytes, read_file
from tests.support.graphs import edge_set


def written(write, graph):
    buffer = io.BytesIO()
    write(graph, buffer)
    return buffer.getvalue()


def workbook(graph, buffer):
    book = openpyxl.Workbook()
    for row in [["My network"], [], ["Source", "Target"], *graph.edges]:
        book.active.append(row)
    book.save(buffer)


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in files.items():
            packed.writestr(name, content)
    return buffer.getvalue()


def pairs(graph, pattern, shift=0):
    return "".join(pattern.format(u + shift, v + shift) for u, v in graph.edges)


# The writer, and the id that it gives to node 0.
WRITERS = {
    "g.graphml": (lambda g: written(nx.write_graphml, g), 0),
    "g.gexf": (lambda g: written(nx.write_gexf, g), 0),
    "g.gml": (lambda g: written(nx.write_gml, g), 0),
    "g.net": (lambda g: written(nx.write_pajek, g), 1),
    "g.dot": (lambda g: f"graph g {{ {pairs(g, '{} -- {} [color=red]; ')} }}".encode(), 0),
    "g.mtx": (lambda g: written(lambda g, out: scipy.io.mmwrite(out, nx.to_scipy_sparse_array(g)), g), 1),
    "dense.mtx": (lambda g: written(lambda g, out: scipy.io.mmwrite(out, nx.to_numpy_array(g)), g), 1),
    "g.txt": (lambda g: ("# FromNodeId\tToNodeId\n" + pairs(g, "{}\t{}\n")).encode(), 0),
    "g.edgelist": (lambda g: written(nx.write_edgelist, g), 0),
    "g.xlsx": (lambda g: written(workbook, g), 0),
    "matrix.csv": (lambda g: nx.to_pandas_adjacency(g, dtype=int).to_csv().encode(), 0),
    "links.json": (lambda g: json.dumps(nx.node_link_data(g, edges="links")).encode(), 0),
    "edges.json": (lambda g: json.dumps(nx.node_link_data(g, edges="edges")).encode(), 0),
    "adjacency.json": (lambda g: json.dumps(nx.adjacency_data(g)).encode(), 0),
    "g.cyjs": (lambda g: json.dumps(nx.cytoscape_data(g)).encode(), 0),
    "g.npz": (lambda g: written(lambda g, out: np.savez(out, edge_index=np.array(g.edges).T), g), 0),
    "sparse.npz": (
        lambda g: written(lambda g, out: scipy.sparse.save_npz(out, nx.to_scipy_sparse_array(g)), g),
        0,
    ),
    "tu.zip": (
        lambda g: zipped({"D/D_A.txt": pairs(g, "{}, {}\n", 1), "D/D_graph_indicator.txt": "1\n" * len(g)}),
        0,
    ),
    "gephi.zip": (
        lambda g: zipped(
            {
                "n.csv": "Id,Label\n" + "".join(f"{n},x\n" for n in g),
                "e.csv": "Source,Target\n" + pairs(g, "{},{}\n"),
            }
        ),
        0,
    ),
}
OTHER_SAMPLES = {
    "m.smi": b"CCO ethanol\nc1ccccc1 benzene\n",
    "s.conllu": (
        b"# text = It works\n1\tIt\tit\tPRON\t_\t_\t2\tnsubj\t_\t_\n"
        b"2\tworks\twork\tVERB\t_\t_\t0\troot\t_\t_\n"
    ),
    "m.sdf": (
        b"water\n\n\n  1  0  0  0  0  0  0  0  0  0999 V2000\n    0.0000    0.0000    0.0000 O   0  0\nM  "
        b"END\n$$$$\n"
    ),
    "g.csv.gz": gzip.compress(b'source,target\n"a",b\nb,c\n'),
}


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=8)
@given(size=st.integers(5, 12), seed=st.integers(0, 999), packed=st.booleans(), misnamed=st.booleans())
def test_what_is_written_is_read_back(name, size, seed, packed, misnamed):
    source = nx.connected_watts_strogatz_graph(size, 4, 0.5, seed=seed)
    write, first = WRITERS[name]
    content = gzip.compress(write(source)) if packed else write(source)
    (graph,) = read_bytes("file.dat" if misnamed else name, content).graphs
    assert graph.num_nodes == size
    assert edge_set(graph) == {frozenset((str(u + first), str(v + first))) for u, v in source.edges}


@pytest.mark.parametrize("name", [*WRITERS, *OTHER_SAMPLES])
@given(cut=st.floats(0, 1), noise=st.binary(max_size=6), keep_tail=st.booleans())
def test_damage_only_ever_gives_our_own_error(name, cut, noise, keep_tail):
    whole = OTHER_SAMPLES.get(name) or WRITERS[name][0](nx.house_graph())
    at = int(cut * len(whole))
    with suppress(LensError):
        reading = read_bytes(name, whole[:at] + noise + whole[at + len(noise) :] * keep_tail)
        assert all(graph.num_nodes > graph.edges.max(initial=-1) for graph in reading.graphs)


@settings(max_examples=200)
@given(
    st.binary(max_size=60) | st.text('ab1 ,;"\n\t{}[]<>*%#C-', max_size=40).map(str.encode),
    st.sampled_from([*WRITERS, *OTHER_SAMPLES]),
)
def test_random_bytes_only_ever_give_our_own_error(content, name):
    with suppress(LensError):
        assert read_bytes(name, content).graphs


@pytest.mark.real_data
def test_other_tools_files_give_the_expected_counts():
    folder = Path(os.environ["OOD_LENS_DATA"]) / "formats"
    rows = list(csv.DictReader((folder / "expected.tsv").read_text().splitlines(), delimiter="\t"))
    assert len(rows) == 25
    for row in rows:
        graphs = read_file(folder / row["file"]).graphs
        counts = len(graphs), sum(g.num_nodes for g in graphs), sum(g.num_edges for g in graphs)
        assert counts == tuple(
            int(row[key]) for key in ("graphs", "nodes", "edges_distinct_undirected_nonloop")
        ), row["file"]


@pytest.mark.real_data
def test_a_treebank_keeps_its_words_and_its_parse():
    graphs = read_file(Path(os.environ["OOD_LENS_DATA"]) / "ud" / "en_ewt-ud-dev.conllu").graphs
    assert (len(graphs), sum(graph.num_nodes for graph in graphs)) == (2001, 25_147)
    assert all(graph.num_edges == graph.num_nodes - 1 and graph.meta["links"] == "parse" for graph in graphs)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (
            "lol.graphml",
            b'<?xml version="1.0"?><!DOCTYPE g [<!ENTITY a "aaaa">]><graphml>&a;</graphml>',
            "entities",
        ),
        ("deep.graphml", b"<graphml>" + b"<a>" * 500, "nesting"),
        ("deep.json", b"[" * 100_000, "nested"),
        ("deep.gml", b"graph [" + b"a [" * 500, "nesting"),
        ("deep.dot", b"graph {" + b"{" * 500, "nesting"),
        ("huge.net", b"*Vertices 1000000000\n", "nodes are more than the limit"),
        (
            "huge.mtx",
            b"%%MatrixMarket matrix coordinate real general\n1000000000 1000000000 1\n1 2 1\n",
            "limit",
        ),
        ("huge.json", b'{"edge_index": [[0], [1000000000]]}', "limit"),
        ("outside.zip", zipped({"../evil.csv": "a,b"}), "outside the archive"),
        ("graph.pt", b"anything", "np.savez"),
        ("graph.bin", b"\x80\x04\x95", "pickle"),
        ("model.zip", zipped({"archive/data.pkl": "x"}), "pickle"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_dangerous_files_are_refused_by_name_and_cause(name, content, cause):
    with pytest.raises(LensError, match=cause) as error:
        read_bytes(name, content)
    assert name in str(error.value)


@pytest.mark.parametrize("pack", [gzip.compress, lambda content: zipped({"a.csv": content})])
def test_archives_that_unpack_past_the_limit_are_refused(monkeypatch, pack):
    monkeypatch.setattr("ood_core.readers.limits.MAX_UNPACKED_BYTES", 10_000)
    with pytest.raises(LensError, match="limit of 10,000"):
        read_bytes("bomb", pack(b"a,b\n" * 5000))
