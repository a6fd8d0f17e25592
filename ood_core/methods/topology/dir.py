"""DIR: discovering invariant rationales."""

from typing import ClassVar

from pydantic import Field
from torch import Tensor, nn

from ood_core.graphs.batch import Batch
from ood_core.graphs.task import DataSpec, Task
from ood_core.methods.base import Card, Config, Recipes
from ood_core.methods.graph_method import Output
from ood_core.methods.topology.rationale import RationaleMethod
from ood_core.methods.topology.selector import Selection, SelectorConfig
from ood_core.nn.gnn import fuse
from ood_core.nn.losses import sample_losses


class DIRConfig(SelectorConfig):
    penalty: float = Field(1.0, ge=0, description="Weight of the interventions' mean risk")
    variance: float = Field(1.0, ge=0, description="Weight of their variance, relative to the mean")
    growth: float = Field(0.0, ge=0, le=4, description="The penalty grows as epoch to this power")


def intervention_losses(causal: Tensor, shortcut: Tensor, y: Tensor, task: Task) -> Tensor:
    """[B,B]: entry (j,i) is graph i's loss when graph j's complement gates its logits."""
    gates = shortcut.detach().sigmoid()
    if task.type != "classes":
        return sample_losses(causal[None] * gates[:, None], y, task)
    # With the few classes first, the softmax runs over whole [B,B] planes, several times faster.
    logits = gates.T[:, :, None] * causal.T[:, None, :]
    return logits.logsumexp(0) - gates.index_select(1, y) * causal.gather(1, y[:, None]).T


class DIR(RationaleMethod[DIRConfig]):
    """Rationale logits ŷ_c [B,C] must keep their risk under every complement's logits ŷ_s [B,C]."""

    card: ClassVar[Card] = Card(
        "DIR",
        "topology",
        "Pair each rationale with other graphs' complements; a true one keeps its risk.",
        r"\mathbb{E}_s R\big(do(S{=}s)\big) + \lambda\,\mathrm{Var}_s R\big(do(S{=}s)\big)",
        "Wu et al., Discovering Invariant Rationales for Graph Neural Networks, ICLR 2022",
        "showcases?method=dir",
    )
    config_class: ClassVar[type[Config]] = DIRConfig
    views: ClassVar[tuple[str, ...]] = ("rationale",)
    presets: ClassVar[Recipes] = {
        # The authors' code weights the variance by B², with B = 32.
        "paper": {"scorer": "edge", "penalty": 0.01, "growth": 1.6, "variance": 32.0**2},
    }

    def __init__(self, config: DIRConfig, spec: DataSpec) -> None:
        super().__init__(config, spec)
        self.shortcut_head = nn.Linear(self.width, spec.task.outputs)
        fuse(self)

    def shortcut_logits(self, batch: Batch, selection: Selection) -> Tensor:
        """The complement through the shared encoder, which this head never trains."""
        edges, nodes = selection.complement(batch)
        if selection.kept is not None and not self.config.binary:
            edges = edges * (1 - selection.scores.detach())
        return self.shortcut_head(self.readout(self.gnn.frozen(batch, edges), batch, nodes))

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        selection = self.select(batch)
        causal = self.predict(batch, selection).logits
        shortcut = self.shortcut_logits(batch, selection)
        risks = intervention_losses(causal, shortcut, batch.labels, self.task).mean(1)
        strength = self.config.penalty * self.epoch**self.config.growth
        return {
            "task": self.task_loss(causal, batch),
            "shortcut": self.task_loss(shortcut, batch),
            "interventions": strength * risks.mean(),
            "variance": strength * self.config.variance * risks.var(correction=0),
            **self.selector.loss(selection, batch, self.epoch / self.config.epochs),
        }

    def add_views(self, output: Output, batch: Batch, selection: Selection) -> None:
        output.graph_views["shortcut_logits"] = self.shortcut_logits(batch, selection)
