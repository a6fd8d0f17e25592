"""What is predicted, and the shape of what a network is fed."""

from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict


class Task(BaseModel):
    """`names` are the classes, or one name per label or regression target."""

    model_config = ConfigDict(frozen=True)

    type: Literal["classes", "multilabel", "regression", "link"]
    names: list[str]
    metric: Literal["accuracy", "roc_auc", "rmse"] = "accuracy"
    # Regression targets are standardised for training, so that one learning rate fits every unit.
    mean: float = 0.0
    scale: float = 1.0

    @property
    def outputs(self) -> int:
        return len(self.names)

    def merit(self, figures: dict[str, float]) -> tuple[float, float]:
        """A sort key for validation figures, larger being better: the metric, then the loss."""
        metric = figures.get(self.metric, 0.0)
        return (-metric if self.metric == "rmse" else metric), -figures.get("loss", 0.0)

    def scaled_to(self, training_targets: Any) -> "Task":
        y = np.array(training_targets, np.float64)
        return self.model_copy(update={"mean": float(np.nanmean(y)), "scale": float(np.nanstd(y)) or 1.0})


class DataSpec(BaseModel):
    """All that a method needs to know about the data to build its layers."""

    model_config = ConfigDict(frozen=True)

    task: Task
    node_dim: int
    node_categories: list[int] = []  # if given, `x` holds one integer code per column
    edge_dim: int = 0
    environments: int = 0
    extra: dict[str, Any] = {}
