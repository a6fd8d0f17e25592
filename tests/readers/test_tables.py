"""Tables and text as people really save them."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ood_core.errors import LensError
from ood_core.readers import ReadOptions, read_bytes
from ood_core.readers.values import numbers, times
from tests.support.graphs import edge_set

EDGES = [("Zoé", "b"), ("b", "c d"), ("c d", "Zoé"), ("c d", "e"), ("e", "f"), ("f", "b")]


def read(text, name="g.csv", **options):
    return read_bytes(name, text.encode(), ReadOptions(**options))


@settings(max_examples=150)
@given(
    separator=st.sampled_from([",", ";", "\t", "|", ", "]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    header=st.sampled_from([None, ("Source", "Target", "Weight"), ("FROM", "TO", "w")]),
    title=st.booleans(),
    gaps=st.booleans(),
    quoted=st.booleans(),
    weight=st.sampled_from([None, "0.5", "0,5"]),
)
def test_every_way_of_saving_gives_the_same_graph(
    separator, encoding, newline, header, title, gaps, quoted, weight
):
    rows = [*filter(None, [header]), *((*edge, weight) for edge in EDGES)]
    lines = [
        separator.join(
            f'"{c}"' if quoted or ("," in c and "," in separator) else c for c in row[: 3 if weight else 2]
        )
        for row in rows
    ]
    lines = ["My friends in 2024"] * title + lines[:3] + ["", separator] * gaps + lines[3:]
    (graph,) = read_bytes("g.csv", newline.join(lines).encode(encoding)).graphs
    assert edge_set(graph) == set(map(frozenset, EDGES))
    assert graph.num_nodes == 5


def test_ids_stay_as_typed():
    ids = ["1", "01", "007", "a", "NA", "苯环", "<b>href</b>", "**x**", "=1+1"]
    (graph,) = read("\n".join(f"{u},{v}" for u, v in zip(ids, ids[1:] + ids[:1], strict=True))).graphs
    assert list(graph.ids) == ids
    assert graph.num_edges == len(ids)


def test_directions_repeats_loops_and_odd_weights_are_disclosed():
    reading = read("source,target,weight\na,b,-2\nb,a,0\na,b,nan\nb,c,1\nc,c,1")
    notes = " ".join(reading.notes)
    assert reading.graphs[0].num_edges == 2
    assert "merged 2" in notes
    assert "1 self-loop" in notes
    assert "3 whose weight is zero, negative or missing" in notes


def test_a_square_table_says_how_it_was_read_and_can_be_overridden():
    matrix, edges = "0,1,1\n1,0,0\n1,0,0", "1,2,5\n2,3,7\n3,4,1"
    assert "adjacency matrix" in read(matrix).notes[0]
    assert (read(matrix).graphs[0].num_nodes, read(matrix, layout="edges").graphs[0].num_nodes) == (3, 2)
    assert "layout 'matrix'" in read(edges).notes[-1]
    assert (read(edges).graphs[0].num_nodes, read(edges, layout="matrix").graphs[0].num_nodes) == (4, 3)


def test_columns_can_be_chosen_and_one_can_separate_graphs():
    table = "graph_id,x,y,label\ng1,a,b,yes\ng1,b,c,yes\ng2,a,b,no"
    first, second = read(table).graphs
    assert (first.name, first.num_edges, second.meta["columns"]["label"]) == ("g1", 2, "no")
    assert edge_set(read(table, source="graph_id", target="4", graph="").graphs[0]) == {
        frozenset(("g1", "yes")),
        frozenset(("g2", "no")),
    }


def test_links_by_position_and_by_mixed_types_load_alike():
    by_position = {"nodes": [{"id": "a"}, {"id": "b"}], "links": [{"source": 0, "target": 1}]}
    mixed = {"nodes": [{"id": 1}, {"id": "2"}], "edges": [{"source": "1", "target": 2}]}
    assert edge_set(read(json.dumps(by_position)).graphs[0]) == {frozenset("ab")}
    assert read(json.dumps(mixed)).graphs[0].num_nodes == 2


def test_gml_needs_no_labels_and_may_repeat_an_edge():
    reading = read(
        "graph [ node [ id 1 ] node [ id 2 ] edge [ source 1 target 2 ] edge [ source 1 target 2 ] ]", "g.gml"
    )
    assert edge_set(reading.graphs[0]) == {frozenset("12")}


def test_a_bad_smiles_is_named_and_the_others_are_kept():
    reading = read("CCO\nC1CC\nCl[Pt@SP1](Cl)([NH3])[NH3]", "m.smi")
    assert [graph.num_nodes for graph in reading.graphs] == [3, 5]
    assert "line 2: 'C1CC'" in reading.notes[0]
    with pytest.raises(LensError, match="line 1: 'C1CC' is not a valid SMILES"):
        read("C1CC", "m.smi")


def test_nothing_typed_is_dropped_unannounced():
    assert "'CC' is the molecule and 'O' its name" in read("CC O", "box", expected="molecule").notes[0]
    assert len(read("CCO\nCCN", "box").graphs) == 2
    with pytest.raises(LensError, match="is empty"):
        read(" \n", "box")


@pytest.mark.parametrize(
    ("name", "text", "kind", "count"),
    [
        ("box", "a b\nb c", "plain", 1),
        ("box", "C N\nN O", "plain", 1),
        ("box", "c1ccccc1O", "molecule", 1),
        ("box", "It isn't bad, really.", "sentence", 1),
        ("box", "A dull film.\nI loved every minute of it!", "sentence", 2),
        ("t.csv", "CCO,1\nCCN,0\nc1ccccc1,1", "molecule", 3),
        ("t.csv", "ID;Canonical SMILES;pIC50\n1;CCO;5,2\n2;CCN;6,1", "molecule", 2),
        ("t.csv", 'Text,label\n"Good, very good",1\nBad,0', "sentence", 2),
        (
            "t.tsv",
            'it is a " fine " film\t1\nit is a " poor film indeed\t0\nnot much to see here\t0',
            "sentence",
            3,
        ),
        ("t.jsonl", '{"smiles": "CCO", "y": 1}\n{"smiles": "CCN", "y": 0}', "molecule", 2),
    ],
)
def test_the_kind_of_input_is_recognised(name, text, kind, count):
    assert [graph.kind for graph in read(text, name).graphs] == [kind] * count


def test_punctuation_and_contractions_are_tokens():
    assert list(read("It isn't bad, really.", "box").graphs[0].labels) == [
        "It",
        "is",
        "n't",
        "bad",
        ",",
        "really",
        ".",
    ]


def test_numbers_in_any_spelling_or_a_named_ambiguity():
    assert numbers(["1.234,5", "0,5", "−2", ""], "").tolist()[:3] == [1234.5, 0.5, -2]
    assert numbers(["1,234.5", "2"], "").tolist() == [1234.5, 2]
    with pytest.raises(LensError, match="decimal comma or a thousands"):
        numbers(["1,234", "2"], "")


def test_dates_in_any_spelling_or_a_named_ambiguity():
    expected = times(["2024-02-01", "2024-02-13"], "")
    for cells in (
        ["01/02/2024", "13/02/2024"],
        ["2/1/24", "2/13/24"],
        ["1.2.2024", "13.2.2024"],
        ["1 Feb 2024", "February 13, 2024"],
        ["20240201", "20240213"],
    ):
        assert np.array_equal(times(cells, ""), expected)
    with pytest.raises(LensError, match="day first or month first"):
        times(["01/02/2024", "03/04/2024"], "")


def test_pasting_leftovers_are_no_data():
    assert read("```csv\na,b\nb,c\n```").graphs[0].num_nodes == 3
    assert read('// mine\n{"edges": [[1, 2]]}', "box").graphs[0].num_edges == 1
    assert len(read("sentence\nFine, warm film.\nIt was dull.", "s.csv").graphs) == 2


def test_ids_that_look_alike_stay_apart_with_a_note():
    reading = read("Bob,Ann\nBOB,Eve")
    assert reading.graphs[0].num_nodes == 4
    assert "'Bob' and 'BOB' look alike" in reading.notes[-1]


@pytest.mark.parametrize("last", ["c,1,0,0\nTotal,2,1,1", "c,#DIV/0!,0,0"])
def test_a_spoilt_matrix_is_not_taken_for_edges(last):
    assert read(",A,B,C\na,0,1,1\nb,1,0,0\nc,1,0,0").graphs[0].num_edges == 2
    with pytest.raises(LensError, match="looks like an adjacency matrix"):
        read(f",a,b,c\na,0,1,1\nb,1,0,0\n{last}")
