"""The methods on one dataset, from stored runs alone."""

from collections.abc import Sequence

import streamlit as st

from ood_core.analysis.dynamic_credit import credit
from ood_core.analysis.results import METRIC_TITLES, Result, results_of, run_title
from ood_core.figures import charts, dynamics
from ood_core.methods.registry import BUILT_IN
from ood_core.runs.run import Run
from ood_ui import pickers, url_state, visitor
from ood_ui.page import plain, plot, theme

RULES = {"activity": "untrained: both active of late", "repeat": "untrained: linked before"}
SCORES = {"edge_auc": "Attention AUC", "precision": "Precision at k", "mask_auc": "Mask AUC"}


def results_on(run: Run) -> list[Result]:
    """All results on the run's dataset, under any of its settings, with ERM first."""
    records = (other.record for other in visitor.store().runs() if other.info.name == run.info.name)
    order = {name: place for place, name in enumerate(BUILT_IN)}
    return sorted(
        results_of(records),
        key=lambda r: (order.get(r.first.method, len(order)), r.first.variant != "default"),
    )


def introduce(run: Run) -> None:
    """The shift, what earned the run's score, and whether an untrained rule does as well."""
    st.caption(plain(run.info.shift) + "  \n" + plain(" ".join(credit(run.record, results_on(run)))))


def show(run: Run, runs: Sequence[Run]) -> None:
    results = results_on(run)
    alike = [result for result in results if result.first.dataset.settings == run.info.settings]
    if "bounds" in run.arrays:
        _curves(run, [other for other in runs if other.info.settings == run.info.settings])
    else:
        _bars(alike)
    _table([_row(result) for result in alike] + _rule_rows(run))
    st.caption(
        "Mean ± standard deviation over seeds. ERM, IRM, V-REx and GroupDRO share a DySAT-style backbone."
    )
    _other_settings(run, results)


def _curves(run: Run, runs: Sequence[Run]) -> None:
    by_key = {pickers.method_key(other): other for other in runs}
    main = [key for key in by_key if "/" not in key and (by_key[key].record.views or key == "erm")]
    default = dict.fromkeys([pickers.method_key(run), f"{run.record.method}/no-penalty", *main])
    titles = {key: run_title(other.record) for key, other in by_key.items()}
    chosen = url_state.several("Runs", "runs", titles, [key for key in default if key in by_key], 10)
    curves = {titles[key]: by_key[key].arrays["auc/model"] for key in chosen or [pickers.method_key(run)]}
    rules = {title: run.arrays[f"auc/{rule}"] for rule, title in RULES.items()}
    plot(dynamics.auc_over_time(curves, rules, run.arrays["bounds"].tolist(), theme()), "auc")
    st.caption("Each curve is the best-validating seed. A snapshot is predicted from earlier ones only.")


def _bars(results: Sequence[Result]) -> None:
    splits = {"validation (not shifted)": "val", "test (shifted)": "test"}
    figures = {name: [result.figure(split=split) for result in results] for name, split in splits.items()}
    means = {name: [figure.mean for figure in row if figure] for name, row in figures.items()}
    spreads = {name: [figure.spread for figure in row if figure] for name, row in figures.items()}
    plot(
        charts.grouped_bars(means, [result.title for result in results], theme(), "accuracy", spreads), "bars"
    )


def _row(result: Result) -> dict[str, str]:
    metric = METRIC_TITLES[result.first.dataset.task.metric]
    figures = {
        "Validation": result.figure(split="val"),
        f"Test {metric}": result.figure(),
        "Test, types seen in training": result.figure(split="test_unshifted"),
        **{title: result.figure(name) for name, title in SCORES.items()},
    }
    cells = {title: str(figure) for title, figure in figures.items() if figure}
    return {"Method": plain(result.title), "Seeds": str(len(result.records)), **cells}


def _rule_rows(run: Run) -> list[dict[str, str]]:
    splits = {"val": "Validation", "test": "Test ROC-AUC", "test_unshifted": "Test, types seen in training"}
    metrics = run.record.metrics
    return [
        {"Method": title, **{splits[split]: f"{metrics[split][f'{rule}_auc']:.3f}" for split in metrics}}
        for rule, title in RULES.items()
        if f"{rule}_auc" in metrics["test"]
    ]


def _other_settings(run: Run, results: Sequence[Result]) -> None:
    rows = []
    for result in results:
        settings = result.first.dataset.settings
        if changed := [
            f"{key} = {value}" for key, value in settings.items() if run.info.settings.get(key) != value
        ]:
            row = {
                "Data": plain(", ".join(changed)),
                **_row(result),
                "Method": plain(result.first.method_title),
            }
            rows.append(row)
    if rows:
        st.subheader("Under other settings of the data", anchor=False)
        _table(sorted(rows, key=lambda row: row["Data"]))


def _table(rows: Sequence[dict[str, str]]) -> None:
    columns = dict.fromkeys(title for row in rows for title in row)
    st.table({title: [row.get(title, "") for row in rows] for title in columns}, border="horizontal")
