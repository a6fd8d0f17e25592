"""One table of every stored result, as rows, CSV or LaTeX."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from ood_core.analysis.results import METRIC_TITLES, Result, published, results_of, winner
from ood_core.runs.record import RunRecord

Row = dict[str, str | int]
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "±": r"$\pm$",
    "★": r"$\star$",
}


def table_rows(records: Iterable[RunRecord]) -> list[Row]:
    """A star marks a result that leads all others on the same data beyond the noise."""
    results = results_of(records)
    rivals: dict[tuple[str, str], list[Result]] = defaultdict(list)
    for result in results:
        rivals[result.condition].append(result)
    leaders = [winner(group) for group in rivals.values()]
    rows: list[Row] = []
    for result in results:
        record = result.first
        metric = record.dataset.task.metric
        quoted, source = published().get(
            (record.dataset.name, record.variant, record.method, metric), ("", "")
        )
        rows.append(
            {
                "data": record.dataset.title,
                "method": record.method_title,
                "variant": record.title or record.variant,
                "metric": METRIC_TITLES[metric],
                "test": f"{result.figure() or ''}" + " ★" * any(result is leader for leader in leaders),
                "seeds": len(result.records),
                "edge AUC": f"{result.figure('edge_auc') or ''}",
                "precision": f"{result.figure('precision') or ''}",
                "published": quoted * (not record.dataset.own_data),
                "source": source * (not record.dataset.own_data),
            }
        )
    return rows


def as_latex(rows: Sequence[Row]) -> str:
    """Needs the booktabs package."""

    def cells(values: Iterable[object]) -> str:
        escaped = (
            re.sub(r"[\\~^±★&%$#_{}]", lambda m: _LATEX.get(m[0], "\\" + m[0]), str(value))
            for value in values
        )
        return " & ".join(escaped) + r" \\"

    columns = [column for column in rows[0] if column != "source"]
    body = [cells(row[column] for column in columns) for row in rows]
    return "\n".join(
        [
            rf"\begin{{tabular}}{{{'l' * len(columns)}}}",
            r"\toprule",
            cells(columns),
            r"\midrule",
            *body,
            r"\bottomrule",
            r"\end{tabular}",
            "",
        ]
    )
