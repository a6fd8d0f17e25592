"""Snapshots as tensors. Node u at step t is row t·N + u of every pattern."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from ood_core.graphs.pattern import Pattern
from ood_core.graphs.snapshots import SnapshotEncoder, Snapshots


class History:
    """What a model may see of the first T steps. No pattern lets a row read a later step."""

    def __init__(
        self, snapshots: Snapshots, encoder: SnapshotEncoder, window: int, device: torch.device
    ) -> None:
        self.steps, self.nodes, self.device = snapshots.steps, snapshots.num_nodes, device
        self.window = min(window or self.steps, self.steps)
        self.x = torch.as_tensor(encoder.encode(snapshots), device=device)  # [T,N,F]
        sender, receiver, edge = snapshots.messages()
        # One entry per message, S in all.
        self.edge = edge
        self.time, self.sender, self.receiver = (
            torch.as_tensor(values, device=device) for values in (snapshots.time[edge], sender, receiver)
        )
        start = self.time * self.nodes
        self.present = Pattern(start + self.receiver, start + self.sender, self.steps * self.nodes)

    @cached_property
    def past(self) -> tuple[Pattern, Tensor]:
        """Each node's neighbours of the last `window` steps, and the message behind each entry."""
        return self._repeated(self.present)

    @cached_property
    def own_past(self) -> Pattern:
        """Each node's own states of the last `window` steps."""
        rows = torch.arange(self.present.size, device=self.device)
        return self._repeated(Pattern(rows, rows, self.present.size))[0]

    @cached_property
    def past_ages(self) -> Tensor:
        return self._ages(self.past[0])

    @cached_property
    def own_ages(self) -> Tensor:
        return self._ages(self.own_past)

    def _ages(self, pattern: Pattern) -> Tensor:
        return (pattern.rows // self.nodes - pattern.columns // self.nodes).float()

    def _repeated(self, pattern: Pattern) -> tuple[Pattern, Tensor]:
        """Every entry again in the rows of the following steps, oldest first within a row."""
        ages = range(self.window - 1, -1, -1)
        ends = pattern.offsets[[(self.steps - age) * self.nodes for age in ages]].tolist()
        origin = torch.cat([torch.arange(end, device=self.device) for end in ends])
        rows = torch.cat([pattern.rows[:end] + age * self.nodes for age, end in zip(ages, ends, strict=True)])
        rows, order = rows.sort(stable=True)
        origin = origin[order]
        return Pattern(rows, pattern.columns[origin], pattern.size), origin


@dataclass
class Questions:
    """B samples about a history: pairs that may link in the step after `time`, or nodes to classify.

    In training the first half of the pairs are links and the second half are not.
    """

    history: History
    u: Tensor
    y: Tensor
    v: Tensor | None = None
    time: Tensor | None = None

    @cached_property
    def rows(self) -> tuple[Tensor, Tensor]:
        """The rows of both ends of each pair."""
        assert self.time is not None and self.v is not None
        start = self.time * self.history.nodes
        return start + self.u, start + self.v
