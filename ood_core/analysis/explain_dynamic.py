"""Explain a node at a time with a stored dynamic run: which neighbours, of which snapshots, it relies on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from ood_core.analysis.explain import outcome
from ood_core.analysis.metrics import predictions
from ood_core.datasets import user_dynamic
from ood_core.errors import LensError, validated
from ood_core.graphs.explanation import TIE_TOLERANCE, Explanation, Target
from ood_core.graphs.graph import Graph
from ood_core.graphs.snapshot_batch import History
from ood_core.graphs.snapshots import SnapshotEncoder, Snapshots
from ood_core.methods.dynamic.base import DynamicMethod, Trace
from ood_core.methods.graph_method import as_array
from ood_core.readers import ReadOptions
from ood_core.readers.timed_edges import Columns, read_events_file
from ood_core.runs.run import Run

PARTNERS = 5


@dataclass(frozen=True)
class Reliance:
    """The messages that nodes can see from one step, one entry each.

    `lift` is a message's weight over an even share of its receiver's history, so it compares across nodes.
    `invariant` marks those above the receiver's others of the same snapshot or, where these all tie,
    those with a lift of 1 or more.
    """

    message: np.ndarray
    edge: np.ndarray
    sender: np.ndarray
    receiver: np.ndarray
    time: np.ndarray
    lift: np.ndarray
    invariant: np.ndarray

    def where(self, mask: np.ndarray) -> "Reliance":
        return Reliance(**{name: values[mask] for name, values in vars(self).items()})


class Inspection:
    """One pass of a run over some snapshots. The model is causal, so that pass serves every step."""

    def __init__(self, run: Run, snapshots: Snapshots) -> None:
        if not isinstance(run.model, DynamicMethod) or not isinstance(run.encoder, SnapshotEncoder):
            raise LensError(f"{run.id} is a {run.info.level} run; it does not read snapshots.")
        self.run, self.model, self.snapshots = run, run.model, snapshots
        self.history = History(snapshots, run.encoder, self.model.config.window, self.model.device)
        with torch.no_grad():
            self.trace: Trace = self.model(self.history)
        self.weight_names = list(self.trace.weights(snapshots.steps - 1))

    def view(self, name: str) -> np.ndarray:
        return as_array(self.trace.views[name])

    def position(self, node: str) -> int:
        ids = self.snapshots.ids
        if node not in ids:
            raise LensError(f"there is no node '{node}'. Its nodes begin with {', '.join(ids[:5])}.")
        return ids.index(node)

    def reliance(self, time: int, name: str | None = None, nodes: np.ndarray | None = None) -> Reliance:
        """By the weights called `name`, or the method's own ranking, for the receivers `nodes` or all."""
        history = self.history
        step, receiver = as_array(history.time), as_array(history.receiver)
        seen = (step <= time) & (step > time - history.window)
        if nodes is not None:
            seen &= np.isin(receiver, nodes)
        weight = as_array(self.trace.weights(time)[name or self.weight_names[0]])[seen].astype(np.float64)
        step, receiver = step[seen], receiver[seen]
        lift = weight / np.maximum(_group_mean(weight, receiver), 1e-30)
        peers = np.unique(step * history.nodes + receiver, return_inverse=True)[1]
        excess = lift - _group_mean(lift, peers)
        tied = _group_mean(np.abs(excess), peers) <= TIE_TOLERANCE * lift
        invariant = np.where(tied, lift >= 1 - TIE_TOLERANCE, excess > 0)
        sender = as_array(history.sender)[seen]
        return Reliance(np.flatnonzero(seen), history.edge[seen], sender, receiver, step, lift, invariant)

    def partners(
        self, node: int, time: int, among: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The nodes that score highest with `node` for the step after `time`, and their logits."""
        z = self.trace.z[time]
        logits = as_array(self.model.link_logits(z[node], z))
        others = np.setdiff1d(np.arange(len(logits)) if among is None else among, [node])
        best = others[np.argsort(-logits[others], kind="stable")[:PARTNERS]]
        return best, logits[best]

    def explain(self, node: int, time: int, name: str = "graph") -> Explanation:
        """Its graph is the node's history: one edge per neighbour and snapshot."""
        ids, task = self.snapshots.ids, self.run.info.task
        own = self.reliance(time, nodes=np.array([node]))
        neighbours, place = np.unique(own.sender, return_inverse=True)
        scores = own.lift / max(own.lift.max(initial=0), 1e-30)
        node_scores = np.r_[1.0, np.zeros(len(neighbours))]
        np.maximum.at(node_scores, place + 1, scores)
        notes = [] if len(scores) else [f"Node {ids[node]} has no edge in view at snapshot {time}."]
        prediction: str | float
        if task.type == "link":
            best, logits = self.partners(node, time)
            chance, prediction = float(predictions(logits, task)[0]), f"links to {ids[best[0]]}"
            probabilities = {prediction: chance, f"does not link to {ids[best[0]]}": 1 - chance}
            notes.append(
                f"The likeliest partners in snapshot {time + 1} are {', '.join(ids[v] for v in best)}. "
                "Training saw as many links as non-links, so read the probability as a ranking score."
            )
        else:
            prediction, probabilities = outcome(task, predictions(as_array(self.trace.z[node]), task), 0)
        edges = np.stack([np.zeros_like(place), place + 1], axis=1)
        return Explanation(
            graph=Graph([ids[v] for v in (node, *neighbours)], edges, name, edge_data={"snapshot": own.time}),
            prediction=prediction,
            probabilities=probabilities,
            edge_scores=scores,
            node_scores=node_scores,
            invariant=own.invariant,
            post_hoc="neighbours" not in self.run.record.views,
            target=Target(node=ids[node], time=time),
            notes=notes,
        )


def explain_files(
    run: Run, paths: Sequence[Path], target: Target, options: ReadOptions
) -> tuple[list[Explanation], list[str]]:
    """One explanation per file: of `target.node` (or the busiest) at `target.time` (or the last snapshot)."""
    if target.task is not None:
        raise LensError(f"{run.id} has a single task, so --task does not apply.")
    settings = run.info.settings if run.info.own_data else {"snapshots": run.record.spec.extra["steps"]}
    config = validated(user_dynamic.Config, settings, run.id)
    given = {"source": options.source, "target": options.target, "header": options.header}
    columns: Columns = replace(config.columns(), **{k: v for k, v in given.items() if v is not None})  # type: ignore[arg-type]
    explanations, notes = [], []
    for path in paths:
        events = read_events_file(path, columns)
        snapshots, steps = user_dynamic.cut(events, config)
        notes += [*events.notes, f"{path.name}: cut into {snapshots.steps} snapshots, numbered from 0."]
        if config.held_out and events.types is not None:
            seen = events.types != config.held_out
            kept = Snapshots.merged(events.ids, events.pairs[seen], steps[seen], snapshots.steps)
            snapshots = replace(snapshots, edges=kept.edges, time=kept.time)
            notes.append(f"{path.name}: as in training, edges of the type '{config.held_out}' are not input.")
        try:
            explanations.append(_explain(run, snapshots, target, path.name))
        except LensError as error:
            raise LensError(f"{path}: {error}") from None
    return explanations, notes


def _explain(run: Run, snapshots: Snapshots, target: Target, name: str) -> Explanation:
    time = snapshots.steps - 1 if target.time is None else target.time
    if not 0 <= time < snapshots.steps:
        raise LensError(f"there is no snapshot {time}; they run from 0 to {snapshots.steps - 1}.")
    snapshots, encoder, warnings = snapshots.prefix(time + 1), run.encoder, []
    if (
        isinstance(encoder, SnapshotEncoder)
        and encoder.decays
        and encoder.given
        and snapshots.features is None
    ):
        snapshots.features = np.tile(
            np.array(encoder.mean[-encoder.given :] or [0.0] * encoder.given), (snapshots.num_nodes, 1)
        )
        warnings.append(
            f"This run was trained with {encoder.given} node features, which the file does not have."
        )
    inspection = Inspection(run, snapshots)
    busiest = int(snapshots.activity(0.5)[time].argmax())
    explanation = inspection.explain(
        busiest if target.node is None else inspection.position(target.node), time, name
    )
    if target.node is None:
        explanation.notes.insert(
            0, f"No node was named, so this is the busiest one, {snapshots.ids[busiest]}."
        )
    explanation.warnings += warnings
    return explanation


def _group_mean(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    return np.bincount(group, values)[group] / np.bincount(group)[group]
