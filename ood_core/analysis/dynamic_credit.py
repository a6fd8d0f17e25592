"""Say what a dynamic run owes its score to, by comparing stored runs that differ in their penalties alone."""

from collections.abc import Sequence

from ood_core.analysis.results import Result, lead
from ood_core.runs.record import RunRecord

# Each setting that weighs a penalty, and the term that it belongs to.
TERMS = {
    "penalty": "own",
    "variance": "own",
    "snapshot_variance": "a variance over snapshots (V-REx, not in the paper)",
    "energy_cost": "a cost on kept amplitude (not in the paper)",
}
CHANCE_MARGIN = 0.6


def credit(record: RunRecord, results: Sequence[Result]) -> list[str]:
    own = next((result for result in results if result.first.group == record.group), Result([record]))
    twins = [result for result in results if _setting(result.first) == _setting(record)]
    sentences = _penalties(twins) if record.views else []
    figure, rule = own.figure(), own.figure("activity_auc")
    if figure and rule and rule.mean >= figure.mean:
        sentences.append(
            f"An untrained rule, that both nodes were active of late, does better: {rule.mean:.3f}."
        )
    if "neighbours" in record.views and (edges := own.figure("edge_auc")) and edges.mean < CHANCE_MARGIN:
        sentences.append(
            f"This run does not find the invariant edges: its attention AUC is {edges}, and chance is 0.5."
        )
    return sentences


def _penalties(twins: Sequence[Result]) -> list[str]:
    bare = next((result for result in twins if not _terms(result.first)), None)
    if bare is None or (baseline := bare.figure()) is None:
        return []
    clauses = []
    for result in sorted(twins, key=lambda r: _terms(r.first) != ["own"]):
        if (terms := _terms(result.first)) and (figure := result.figure()):
            names = [
                f"{result.first.method_title}'s own penalty" if term == "own" else term for term in terms
            ]
            effect = {1: "a gain", -1: "a loss", 0: "within the noise", None: "too few seeds to judge"}
            judged = effect[lead(figure, baseline, result.first.dataset.task.metric)]
            variant = f" ({result.first.variant})" * (sum(_terms(r.first) == terms for r in twins) > 1)
            clauses.append(f"with {' plus '.join(names)}{variant} {figure.mean:.3f}, {judged}")
    return [
        f"What earns the test score? With no penalty it is {baseline.mean:.3f}; {'; '.join(clauses)}."
    ] * bool(clauses)


def _terms(record: RunRecord) -> list[str]:
    return list(dict.fromkeys(term for key, term in TERMS.items() if record.config.get(key)))


def _setting(record: RunRecord) -> tuple[object, ...]:
    backbone = {key: value for key, value in record.config.items() if key not in (*TERMS, "preset")}
    return record.method, record.dataset.settings, backbone
