"""Rebuild `assets/word_table.npz` from the input embeddings of all-MiniLM-L6-v2 (Apache-2.0).

Every sentence run, a user's too, depends on this exact table. A different one needs a new encoder type.
"""

from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import safe_open

from ood_core.graphs.word_encoder import WORD_DIM, WORD_TABLE

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
REVISION = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
# Quarters of a standard deviation: coarse enough to compress well, and far below training's dropout noise.
STEP = 0.25


def main() -> None:
    pieces = (
        Path(hf_hub_download(MODEL, "vocab.txt", revision=REVISION)).read_text(encoding="utf-8").split("\n")
    )
    with safe_open(hf_hub_download(MODEL, "model.safetensors", revision=REVISION), "np") as weights:
        vectors = weights.get_tensor("embeddings.word_embeddings.weight").astype(np.float64)
    rows = [
        row for row, piece in enumerate(pieces) if piece and piece.isascii() and piece[0] + piece[-1] != "[]"
    ]
    centred = vectors[rows] - vectors[rows].mean(0)
    reduced = centred @ np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :WORD_DIM]
    np.savez_compressed(
        WORD_TABLE,
        pieces=np.frombuffer("\n".join(pieces[row] for row in rows).encode(), np.uint8),
        codes=np.round(reduced / reduced.std() / STEP).clip(-127, 127).astype(np.int8),
        step=np.float32(STEP),
    )


if __name__ == "__main__":
    main()
