"""The places of a sparse matrix's entries: who attends to whom."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor


@dataclass(eq=False)
class Pattern:
    """M entries of a square matrix with `size` rows, sorted by row and then by column."""

    rows: Tensor
    columns: Tensor
    size: int

    @cached_property
    def offsets(self) -> Tensor:
        """[size+1]: where each row's entries start."""
        return torch.searchsorted(self.rows, torch.arange(self.size + 1, device=self.rows.device))

    @cached_property
    def counts(self) -> Tensor:
        return self.offsets.diff()

    @cached_property
    def transposed(self) -> tuple["Pattern", Tensor]:
        """The transpose, and which of this pattern's entries each of its own is."""
        columns, order = self.columns.sort(stable=True)
        return Pattern(columns, self.rows[order], self.size), order
