"""What each command does. Heavy imports wait inside the commands that need them."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterable, Mapping
from typing import Any

from tqdm import tqdm

from ood_core.errors import LensError
from ood_core.graphs.explanation import Explanation, Target
from ood_core.readers import ReadOptions
from ood_core.runs.run import check_free, write_run
from ood_core.runs.store import RunStore

HEADLINE_METRICS = ("accuracy", "roc_auc", "rmse", "edge_auc", "precision")


def info(arguments: Namespace) -> None:
    from ood_core.readers import read_files

    readings = [reading for _, reading in read_files(arguments.files, _read_options(arguments))]
    graphs = [
        {"name": graph.name, "nodes": graph.num_nodes, "edges": graph.num_edges, "kind": graph.kind}
        for reading in readings
        for graph in reading.graphs
    ]
    notes = [note for reading in readings for note in reading.notes]
    lines = (f"{graph['name']}: {graph['nodes']} nodes, {graph['edges']} edges" for graph in graphs)
    _answer(arguments, {"graphs": graphs, "notes": notes}, [*lines, *(f"note: {note}" for note in notes)])


def runs(arguments: Namespace) -> None:
    store = RunStore()
    entries = [
        {**run.record.summary(), "weights": run.has_weights, "shipped": run.shipped} for run in store.runs()
    ]
    for problem in store.problems():
        print(f"ood-lens: {problem}", file=sys.stderr)
    _answer(
        arguments,
        entries,
        (_run_line(entry) + "  (metrics only)" * (not entry["weights"]) for entry in entries),
    )


def train(arguments: Namespace) -> None:
    from ood_core.training import train as training

    if malformed := [pair for pair in arguments.set if "=" not in pair]:
        raise LensError(f"--set takes KEY=VALUE, not '{malformed[0]}'.")
    if arguments.out is not None:
        check_free(arguments.out)
    request = training.Request(
        arguments.dataset,
        arguments.method,
        arguments.seed,
        dict(pair.split("=", 1) for pair in arguments.set),
        device=arguments.device,
        projection=not arguments.no_projection,
    )
    record, files = training.train_with_bar(request)
    if arguments.out is None:
        run = RunStore().add(files)
        record, folder = run.record, run.folder
    else:
        write_run(folder := arguments.out, files)
    entry = {**record.summary(), "path": str(folder), "device": record.device, "notes": record.notes}
    _answer(
        arguments,
        entry,
        [*(f"note: {note}" for note in record.notes), _run_line(entry), f"Stored in {folder}"],
    )


def explain(arguments: Namespace) -> None:
    from ood_core.figures import export
    from ood_core.lazy import resolve
    from ood_core.levels import LEVELS
    from ood_core.training.devices import choose_device, memory_advice

    if arguments.compare and (arguments.out is None or arguments.out.suffix.lower() != ".html"):
        raise LensError("--compare adds runs to a report, so it needs --out FILE.html.")
    if arguments.out is not None:
        export.check_format(arguments.out)
    store = RunStore(device=str(choose_device(arguments.device)))
    target = Target(arguments.task, arguments.node, arguments.time)
    results = {}
    chosen = [store.find(name) for name in (arguments.run, *arguments.compare)]
    if other := next((run for run in chosen if run.info.level != chosen[0].info.level), None):
        raise LensError(
            f"{other.id} is a {other.info.level} run and {chosen[0].id} a {chosen[0].info.level} run, "
            "so they cannot be compared."
        )
    for run in chosen:
        with memory_advice():
            explain_files = resolve(LEVELS[run.info.level].explain_files)
            results[run] = explain_files(run, arguments.files, target, _read_options(arguments))
    run, (explanations, notes) = next(iter(results.items()))
    notes = [*notes, *_graph_notes(explanations)]
    if arguments.out is not None:
        export.write(arguments.out, {run: explained for run, (explained, _) in results.items()}, notes)
    lines = (line for explanation in explanations for line in _explanation_lines(explanation))
    if arguments.json:
        _answer(arguments, export.as_json(run, explanations, notes), [])
    else:
        _answer(
            arguments,
            None,
            [f"{run.id} predicts {run.info.predicts}.", *lines, *(f"note: {n}" for n in notes)],
        )


def sweep(arguments: Namespace) -> int:
    from ood_core.training.sweep import sweep as run_sweep

    with tqdm(unit="run", disable=None) as bar:

        def on_run(entry: dict[str, Any], total: int) -> None:
            bar.total = total
            bar.update()
            if entry["status"] != "skipped":
                bar.write(f"[{entry['status']}] {_run_line(entry)}", file=sys.stderr)

        entries = run_sweep(
            arguments.file, arguments.workers, arguments.cluster, arguments.device, arguments.out, on_run
        )
    statuses = [entry["status"] for entry in entries]
    _answer(
        arguments, entries, [", ".join(f"{statuses.count(s)} {s}" for s in ("trained", "skipped", "failed"))]
    )
    return int("failed" in statuses)


def _answer(arguments: Namespace, value: Any, lines: Iterable[str]) -> None:
    if arguments.json:
        print(json.dumps(value, allow_nan=False))
    else:
        # Control characters in a user's ids must not steer the terminal.
        print("\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines))


def _read_options(arguments: Namespace) -> ReadOptions:
    columns = {name: getattr(arguments, f"{name}_column") for name in ("source", "target", "text", "graph")}
    return ReadOptions(arguments.layout, arguments.header, **columns)


def _run_line(entry: Mapping[str, Any]) -> str:
    if "error" in entry:
        return f"{entry['id']}: {entry['error']}"
    test = entry["metrics"].get("test", {})
    return f"{entry['id']:<48} test " + "  ".join(
        f"{name} {test[name]:.3f}" for name in HEADLINE_METRICS if name in test
    )


def _graph_notes(explanations: Iterable[Explanation]) -> list[str]:
    """Each distinct note once, with the graphs it concerns."""
    names: dict[str, list[str]] = {}
    for explanation in explanations:
        for note in explanation.notes:
            names.setdefault(note, []).append(explanation.graph.name)
    return [
        f"{', '.join(graphs[:3])}{f' and {len(graphs) - 3} more' * (len(graphs) > 3)}: {note}"
        for note, graphs in names.items()
    ]


def _explanation_lines(explanation: Explanation, shown: int = 8) -> Iterable[str]:
    graph = explanation.graph
    yield f"{graph.name}: {explanation.verdict}"
    best_first = (-explanation.edge_scores).argsort(kind="stable")
    for edge in best_first[: min(shown, int(explanation.invariant.sum()))]:
        when = f" at snapshot {graph.edge_data['snapshot'][edge]}" if "snapshot" in graph.edge_data else ""
        ends = (
            graph.ids[v] if graph.labels is None else f"{graph.labels[v]} ({graph.ids[v]})"
            for v in graph.edges[edge]
        )
        yield (
            f"  {explanation.edge_scores[edge]:.3f}  {' - '.join(ends)}{when}"
            + "  (post-hoc)" * explanation.post_hoc
        )
    yield from (f"  warning: {warning}" for warning in explanation.warnings)
