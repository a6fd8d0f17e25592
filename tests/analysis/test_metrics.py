import numpy as np
import pytest
from sklearn import metrics as reference

from ood_core.analysis import metrics
from ood_core.analysis.results import Figure, lead
from ood_core.analysis.results_table import as_latex
from ood_core.graphs.task import Task


@pytest.mark.parametrize("seed", range(3))
def test_metrics_equal_those_of_scikit_learn_also_with_ties(seed):
    rng = np.random.default_rng(seed)
    truth, scores = rng.random(80) < 0.3, rng.integers(6, size=80)
    assert metrics.roc_auc(truth, scores) == pytest.approx(reference.roc_auc_score(truth, scores))
    assert metrics.average_precision(truth, scores) == pytest.approx(
        reference.average_precision_score(truth, scores)
    )
    assert metrics.nmi(truth.astype(int), scores) == pytest.approx(
        reference.normalized_mutual_info_score(truth, scores)
    )


def test_tied_scores_earn_only_chance_precision():
    truth = np.arange(10) < 2
    assert metrics.precision_at_k(truth, np.ones(10)) == pytest.approx(0.2)
    assert metrics.precision_at_k(truth, np.array([2, 1, 1, *[0] * 7])) == pytest.approx(0.75)


def test_a_constant_prediction_per_task_scores_one_half():
    y = np.array([[1, 0, 1], [1, 0, 1], [0, np.nan, 1], [1, 1, 1]])
    figures = metrics.task_metrics(
        np.tile([0.9, 0.1, 1.0], (4, 1)), y, Task(type="multilabel", names=list("abc"))
    )
    assert figures["roc_auc"] == 0.5


def test_no_lead_is_claimed_inside_the_noise_or_from_one_seed():
    assert lead(Figure(0.80, 0.03, 3), Figure(0.78, 0.03, 3), "accuracy") == 0
    assert lead(Figure(0.90, 0.01, 3), Figure(0.78, 0.01, 3), "accuracy") == 1
    assert lead(Figure(0.90, 0.01, 3), Figure(0.78, 0.01, 3), "rmse") == -1
    assert lead(Figure(0.99, 0.0, 1), Figure(0.5, 0.01, 3), "accuracy") is None


def test_latex_is_escaped():
    assert r"a\_b \& \textbackslash{}x & 1 $\pm$ 2" in as_latex([{"data": r"a_b & \x", "test": "1 ± 2"}])
