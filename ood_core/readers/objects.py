"""networkx, PyG and RDKit objects."""

from typing import Any

import numpy as np

from ood_core.errors import LensError
from ood_core.graphs.graph import Graph
from ood_core.readers.draft import Draft
from ood_core.readers.npz import graph_from_arrays


def as_graph(item: Any, name: str) -> Graph:
    """Told apart by their attributes, so that no library has to be imported."""
    if isinstance(item, Graph):
        return item
    if hasattr(item, "GetNumAtoms"):
        from ood_core.graphs.molecules import graph_from_mol

        return graph_from_mol(item, item.GetProp("_Name") if item.HasProp("_Name") else name)
    if hasattr(item, "is_multigraph"):
        graph, notes = _from_networkx(item, name)
    elif hasattr(item, "edge_index") and hasattr(item, "num_nodes"):
        arrays = {
            key: (value.float() if value.is_floating_point() else value).detach().cpu().numpy()
            for key, value in item.to_dict().items()
            if hasattr(value, "detach")
        }
        arrays = {"edge_index": np.zeros((2, 0)), **arrays, "num_nodes": np.array(item.num_nodes)}
        graph, notes = graph_from_arrays(name, arrays)
    else:
        raise LensError(
            f"{name} is a {type(item).__name__}, not a networkx graph, a PyG Data, an RDKit Mol or a Graph."
        )
    graph.meta["notes"] = notes
    return graph


def _from_networkx(source: Any, name: str) -> tuple[Graph, list[str]]:
    def plain(values: dict[Any, Any]) -> dict[str, Any]:
        return {
            str(key): value.tolist() if hasattr(value, "tolist") else value for key, value in values.items()
        }

    draft = Draft(source.name or name, source.is_directed())
    draft.attributes = plain(source.graph)
    for node, values in source.nodes(data=True):
        draft.add_node(str(node), plain(values))
    if len(draft.positions) != len(source):
        raise LensError(f"{name}: two nodes, such as 1 and '1', have the same id as text. Rename one.")
    for u, v, values in source.edges(data=True):
        draft.add_edge(str(u), str(v), plain(values))
    return draft.finish()
