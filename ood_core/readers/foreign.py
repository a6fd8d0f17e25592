"""Formats that are not read. Left to the table reader, most would pass for an edge list of nonsense."""

import re

from ood_core.errors import LensError

_AS_MOLECULES = "Save the molecules as SDF or SMILES"
_AS_GRAPHML = "Export it as GraphML, GML or an edge list"
_AS_TABLE = "Save it as .xlsx or CSV"
_AGAIN = "Download the file itself again"
_HEAD = 20_000
# A pattern for the start of the content, what that is, and the way out.
_FOREIGN = [
    (rb"(?m)^@<TRIPOS>", "a MOL2 file", _AS_MOLECULES),
    (rb"(?m)^(HETATM|ATOM  )[ \d]{5} .{18}( *-?\d+\.\d{3}){3}", "a PDB file", _AS_MOLECULES),
    (rb"\A\s*+\d++[ \t\r]*+\n.*\n\s*+[A-Z][a-z]?([ \t]+-?\d+\.\d+){3}\s", "an XYZ file", _AS_MOLECULES),
    (rb"\A\s*InChI=1S?/", "a list of InChIs", _AS_MOLECULES),
    (rb"\A\s*\$(RXN|RDFILE)", "a reaction file", _AS_MOLECULES),
    (rb"\AVjCD0100|\A\s*(<[?!][^>]*>\s*)*<CDXML", "a ChemDraw drawing", _AS_MOLECULES),
    (rb"(?i)\A\s*nodedef>", "a GDF file", _AS_GRAPHML),
    (rb"(?i)\A\s*dl[\s,]+n[rcm]?\s*=", "a UCINET DL file", _AS_GRAPHML),
    (rb"(?m)^p (edge|col|sp|max) \d+ \d+\s*$", "a DIMACS file", _AS_GRAPHML),
    (rb"(?i)\A\s*<(!DOCTYPE html|html)", "a web page", _AGAIN),
    (rb"\Aversion https://git-lfs", "a Git LFS pointer", _AGAIN),
    (rb"\APAR1\x15", "a Parquet file", _AS_TABLE),
    (rb"(?s)\APK\x03\x04.{26}mimetypeapplication/vnd\.oasis", "an OpenDocument file", _AS_TABLE),
    (rb"\A\xd0\xcf\x11\xe0", "an old Excel workbook or a protected one", _AS_TABLE),
    (rb"\A\x93NUMPY", "a single NumPy array", "Save it with np.savez, as 'edge_index' or 'adjacency'"),
]
_PICKLES = (".pt", ".pth", ".pkl", ".pickle", ".gpickle", ".joblib", ".ckpt")
_HOW_TO_EXPORT = (
    "is a pickle, which can run code when opened, so it is refused unopened. Export a PyG graph with:\n"
    "  import numpy as np\n"
    '  np.savez("graph.npz", edge_index=data.edge_index.numpy(), num_nodes=data.num_nodes)'
)


def refuse_foreign(name: str, content: bytes) -> None:
    if name.lower().endswith(_PICKLES) or re.match(
        rb"\x80[\x02-\x05]|PK\x03\x04.{26,200}?data\.pkl", content, re.DOTALL
    ):
        raise LensError(f"{name} {_HOW_TO_EXPORT}")
    head = content[:_HEAD].removeprefix(b"\xef\xbb\xbf")
    for pattern, what, advice in _FOREIGN:
        # An archive's members may be stored as they are, and are looked at one by one.
        if (b"\\A" in pattern or not head.startswith(b"PK")) and re.search(pattern, head):
            raise LensError(f"{name} is {what}, which OOD Lens does not read. {advice}.")
