"""An encoder that fits a user's graphs."""

from collections.abc import Sequence

import numpy as np

from ood_core.errors import LensError
from ood_core.graphs.encoders import (
    AttributeEncoder,
    Column,
    ConstantEncoder,
    DigitEncoder,
    Encoder,
    category_names,
)
from ood_core.graphs.graph import Graph

MAX_CATEGORIES = 64
# Names, drawing hints, and anything that would give the answer away.
_NO_FEATURES = {
    "id",
    "name",
    "index",
    "truth",
    "score",
    "support",
    "color",
    "colour",
    "shape",
    "size",
    "pos",
    "y",
    "column 1",  # a data frame's index
    "unnamed: 0",
    "suid",  # Cytoscape's own
    "selected",
    "shared name",
}


def fit_encoder(
    name: str, train: Sequence[Graph], everything: Sequence[Graph], wanted: str
) -> tuple[Encoder, list[str]]:
    kind = train[0].kind
    if kind == "molecule":
        from ood_core.datasets.molecule_sets import atom_encoder

        return atom_encoder(train), []
    if kind == "sentence":
        from ood_core.graphs.sentences import parser_available
        from ood_core.graphs.word_encoder import WordEncoder

        if parser_available() or train[0].meta["links"] == "parse":
            return WordEncoder(links="parse"), ["Words are linked by their dependency parse."]
        return WordEncoder(links="chain"), ["No parser is installed, so neighbouring words are linked."]
    shared = [
        attribute for attribute in train[0].node_data if all(attribute in g.node_data for g in everything)
    ]
    if wanted == "auto":
        names = [attribute for attribute in shared if _describes_nodes(attribute, train)]
    else:
        names = [] if wanted == "none" else [part.strip() for part in wanted.split(",")]
    if missing := [attribute for attribute in names if attribute not in shared]:
        raise LensError(
            f"{name}: not every graph has the node attribute '{missing[0]}'. All have: "
            f"{', '.join(shared) or 'none'}."
        )
    columns = [column for attribute in names if (column := _column(name, attribute, train)) is not None]
    used = [column.name for column in columns]
    unused = [
        attribute
        for attribute in dict.fromkeys(a for g in everything for a in g.node_data)
        if attribute not in used
    ]
    notes = [f"Node features: {', '.join(used) or 'none, so only structure counts'}."]
    notes += [f"Node attributes left out: {', '.join(unused[:20])}."] * bool(unused)
    if not columns:
        return ConstantEncoder(), notes
    return (DigitEncoder if kind == "digit" else AttributeEncoder)(columns=columns), notes


def _describes_nodes(attribute: str, train: Sequence[Graph]) -> bool:
    data = train[0].node_data
    if attribute in ("r", "g", "b") and {"r", "g", "b"} <= data.keys():  # Gephi's colour
        return False
    if attribute == "x" and "y" in data and data["x"].ndim == 1:  # a place in a drawing
        return False
    if attribute.lower() == "label":  # a name, unless two nodes of a graph share it
        return any(
            len(set(category_names(g.node_data[attribute]))) < g.node_data[attribute].size for g in train
        )
    return attribute.lower() not in _NO_FEATURES


def _column(name: str, attribute: str, train: Sequence[Graph]) -> Column | None:
    """None for an attribute that is constant, or that names nodes more than it describes them."""
    parts = [graph.node_data[attribute] for graph in train]
    if len({part.shape[1:] for part in parts}) > 1:
        raise LensError(
            f"{name}: the node attribute '{attribute}' has different lengths in different graphs."
        )
    if any(part.dtype.kind not in "fiub" for part in parts):
        categories = sorted({str(value) for part in parts for value in category_names(part)})
        return (
            Column(name=attribute, categories=categories) if 1 < len(categories) <= MAX_CATEGORIES else None
        )
    values = np.concatenate(parts).astype(np.float64)
    known = values[np.isfinite(values)]
    if not len(known) or known.std() == 0:
        return None
    return Column(name=attribute, width=values[0].size, mean=known.mean(), scale=known.std())
