"""What every dataset offers."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict

from ood_core.graphs.encoders import Encoder
from ood_core.graphs.graph import Graph, Kind
from ood_core.graphs.task import DataSpec, Task
from ood_core.levels import Level

if TYPE_CHECKING:
    from ood_core.graphs.batch import Batch


class Settings(BaseModel):
    """Base of a dataset's `--set` keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class DatasetInfo(BaseModel):
    """A dataset's description. A run stores it, so pages can speak of the data without having it."""

    model_config = ConfigDict(frozen=True)

    name: str
    title: str
    level: Level = "graph"
    kind: Kind = "plain"
    task: Task
    predicts: str  # completes "This model was trained to predict ..."
    shift: str  # one sentence on how test data differ from training data
    caveat: str = ""
    credit: str = ""
    environments: list[str] = []
    environment_name: str = "environment"
    tags: list[str] = []  # general to specific; methods key their recipes on these and on `name`
    settings: dict[str, Any] = {}
    own_data: bool = False  # a user's data, stored inside the run


class Dataset:
    def __init__(self, info: DatasetInfo, encoder: Encoder) -> None:
        self.info = info
        self.encoder = encoder
        self.notes: list[str] = []

    @property
    def spec(self) -> DataSpec:
        return self.encoder.spec(self.info.task, len(self.info.environments))

    def files(self) -> dict[str, bytes]:
        """What a run must keep to show this data again; nothing for a benchmark."""
        return {}


class GraphDataset(Dataset):
    """Labelled graphs in `train`, `val`, `test` and any further test splits, each made on first use."""

    def __init__(
        self, info: DatasetInfo, encoder: Encoder, splits: Mapping[str, Callable[[], list[Graph]]]
    ) -> None:
        super().__init__(info, encoder)
        self._makers = dict(splits)
        self._graphs: dict[str, list[Graph]] = {}
        self._batches: dict[tuple[str, bool], Batch] = {}

    @classmethod
    def of(cls, info: DatasetInfo, encoder: Encoder, splits: Mapping[str, list[Graph]]) -> "GraphDataset":
        return cls(info, encoder, {name: graphs.copy for name, graphs in splits.items()})

    @property
    def split_names(self) -> list[str]:
        return list(self._makers)

    def split(self, name: str) -> list[Graph]:
        if name not in self._graphs:
            self._graphs[name] = self.encoder.prepare(self._makers[name]())
        return self._graphs[name]

    def batch(self, name: str, structure: bool = False) -> "Batch":
        from ood_core.graphs.batch import collate  # listing datasets should not wait for torch

        if (name, structure) not in self._batches:
            self._batches[name, structure] = collate(
                self.split(name), self.encoder, structure, self.info.task
            )
        return self._batches[name, structure]
