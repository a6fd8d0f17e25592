"""What a reader is told, and what it answers."""

from dataclasses import dataclass, field, replace
from typing import Literal

from ood_core.graphs.graph import Graph, Kind

TableLayout = Literal["edges", "matrix", "nodes", "smiles", "sentences"]


@dataclass(frozen=True)
class ReadOptions:
    """Corrections to how a table is read. Columns go by name, or by position counted from 1."""

    layout: TableLayout | None = None
    header: bool | None = None
    source: str | None = None
    target: str | None = None
    text: str | None = None  # the column of SMILES or sentences
    graph: str | None = None  # the column that tells several graphs apart
    expected: Kind | None = None  # settles text that could be either, such as "CO"

    def expecting(self, kind: Kind) -> "ReadOptions":
        return replace(self, expected=kind)


@dataclass
class Reading:
    graphs: list[Graph]
    format: str
    notes: list[str] = field(default_factory=list)
    # For a table: its columns, its first rows, and the options that this reading amounts to.
    columns: list[str] = field(default_factory=list)
    preview: list[list[str]] = field(default_factory=list)
    options: ReadOptions = field(default_factory=ReadOptions)
