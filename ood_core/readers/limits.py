"""What a file may hold. Each limit is checked before the memory for it is taken."""

from ood_core.errors import LensError

MAX_BYTES = 100 * 2**20
MAX_UNPACKED_BYTES = 256 * 2**20
MAX_MEMBERS = 10_000
MAX_NODES = 1_000_000
MAX_EDGES = 2_000_000
MAX_NESTING = 64
MAX_ATOMS = 2_000
MAX_WORDS = 1_000


def check(name: str, what: str, amount: int, limit: int) -> None:
    if amount > limit:
        raise LensError(f"{name}: {amount:,} {what} are more than the limit of {limit:,}.")


def check_size(name: str, nodes: int = 0, edges: int = 0) -> None:
    check(name, "nodes", nodes, MAX_NODES)
    check(name, "edges", edges, MAX_EDGES)
