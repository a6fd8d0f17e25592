"""Which frequencies a spectral method keeps."""

from typing import Any

import numpy as np
import streamlit as st

from ood_core.analysis.spectra import accuracy_without, node_spectrum
from ood_core.datasets.dynamic import NodeDataset
from ood_core.figures import spectra
from ood_ui import url_state
from ood_ui.dynamics.state import Study, pick_node, pick_time
from ood_ui.page import plain, plot, theme

KINDS = ("invariant", "variant")


def show(study: Study) -> None:
    dataset, masks = study.dataset, study.inspection.view("mask")
    facts = dataset.snapshots.node_data
    known = [kind for kind in KINDS if f"{kind}_bin" in facts]
    if isinstance(dataset, NodeDataset):
        _by_class(dataset, masks[0], known)
    else:
        steps = [str(step) for step in range(len(masks))]
        plot(
            spectra.mask_maps(masks[:, study.choices].mean(1), steps, {}, theme(), "as seen from snapshot"),
            "masks",
        )
        st.caption(
            f"The mean mask over all nodes. Bin 0 is a trajectory's mean. A series this short has only "
            f"{masks.shape[2]} bins, and early prefixes are mostly padding, so read it coarsely."
        )
    picker, other = st.columns([1, 3], vertical_alignment="center")
    with picker:
        node = pick_node(study)
    with other:
        if isinstance(dataset, NodeDataset):
            time, explanation = study.first_test_view, study.inspection.explain(node, study.first_test_view)
            true = dataset.info.task.names[facts["y"][node]]
            st.markdown(
                plain(
                    f"A {facts['split'][node]} node of the class '{true}'; predicted: {explanation.verdict}."
                )
            )
        else:
            time = pick_time(study)
    parts = node_spectrum(study.inspection, node, time)
    left, right = st.columns(2)
    with left:
        planted = {kind: int(facts[f"{kind}_bin"][node]) for kind in known}
        plot(spectra.node_spectrum(parts.amplitude, parts.mask, planted, theme()), "spectrum")
    with right:
        plot(spectra.node_parts(parts.invariant, parts.variant, parts.start, theme()), "parts")
    if isinstance(dataset, NodeDataset):
        _band_stop(study, dataset, masks.shape[2], known)


def _by_class(dataset: NodeDataset, mask: np.ndarray, known: list[str]) -> None:
    facts, names, test = dataset.snapshots.node_data, dataset.info.task.names, dataset.nodes("test")
    classes = range(len(names))
    means = np.stack([mask[test[facts["y"][test] == y]].mean(0) for y in classes])
    train = dataset.nodes("train")
    planted: dict[str, Any] = {
        kind: [np.bincount(facts[f"{kind}_bin"][train[facts["y"][train] == y]]).argmax() for y in classes]
        for kind in known
    }
    plot(spectra.mask_maps(means, names, planted, theme(), "class"), "masks")
    st.caption(
        "The mean mask of each class's test nodes. It should keep the fast frequencies, which define "
        "the classes, and set aside the slow ones. Bin 0 is a trajectory's mean."
    )


def _band_stop(study: Study, dataset: NodeDataset, bins: int, known: list[str]) -> None:
    st.subheader("Does it use what it keeps?", anchor=False)
    st.caption("Later layers can undo a low mask, so zero some frequencies and score this seed again.")
    chosen = url_state.several("Frequencies to zero", "stop", {str(k): str(k) for k in range(bins)}, [])
    stops: dict[str, Any] = {"nothing": []}
    stops |= {
        f"the planted {kind} bins": np.unique(dataset.snapshots.node_data[f"{kind}_bin"]) for kind in known
    }
    stops |= {"your choice": list(map(int, chosen))} if chosen else {}
    rows = [
        {"Zeroed": name, **{f"{split} accuracy": f"{value:.3f}" for split, value in found.items()}}
        for name, stop in stops.items()
        if (found := accuracy_without(study.inspection, dataset, stop))
    ]
    st.table(rows, border="horizontal")
