"""Planted neighbours: members reveal a hidden topic through stable, trend and noise neighbours."""

import numpy as np
from pydantic import Field

from ood_core.datasets.base import DatasetInfo, Settings
from ood_core.datasets.dynamic import LINK, LinkDataset, Pool, split_steps
from ood_core.graphs.snapshots import SnapshotEncoder, Snapshots

STEPS, TOPICS, PER_TOPIC, FEATURES = 16, 8, 10, 16
ROLES = {"stable": 3, "trend": 4, "noise": 2}  # edges per member and step
STABLE, TREND = 0, 1
STABLE_RELIABILITY = 0.6
TOPIC_KEPT = 0.8
LINKS_PER_MEMBER = 2


class Config(Settings):
    shift: float = Field(0.8, ge=0, le=1, description="How often a trend neighbour has the topic in training")
    swing: float = Field(0.3, ge=0, le=1, description="How far that rate swings from step to step")
    members: int = Field(600, ge=40, le=100_000, description="Nodes whose links are predicted")
    data_seed: int = Field(0, ge=0, description="Seed of the generator")


class PlantedNeighbours(LinkDataset):
    topics: np.ndarray  # [T,members]

    def edge_truth(self, time: int) -> np.ndarray:
        """A stable edge turns stale, and is no longer counted, once its member has changed topic."""
        snapshots = self.snapshots
        era = np.cumsum(np.diff(self.topics, axis=0, prepend=self.topics[:1]) != 0, axis=0)
        member, role = snapshots.edges[:, 1], snapshots.edge_data["role"]
        fresh = era[snapshots.time, member] == era[time, member]
        return np.select([(role == STABLE) & fresh, role == TREND], [1, 0], -1)


def load(name: str, config: Config) -> PlantedNeighbours:
    rng = np.random.default_rng(config.data_seed)
    members = config.members
    topics = rng.integers(TOPICS, size=(STEPS, members))
    for step in range(1, STEPS):
        topics[step] = np.where(rng.random(members) < TOPIC_KEPT, topics[step - 1], topics[step])
    role, topic, number = np.unravel_index(
        np.arange(len(ROLES) * TOPICS * PER_TOPIC), (len(ROLES), TOPICS, PER_TOPIC)
    )
    role_names = np.array(list(ROLES))[role]
    ids = [f"member {i}" for i in range(members)]
    ids += [f"{r} {'ABCDEFGH'[c]}{i}" for r, c, i in zip(role_names, topic, number, strict=True)]
    snapshots = _neighbours(ids, topics, config, rng)
    # Members carry exact zeros, so that only their neighbours can tell them apart.
    snapshots.features = np.zeros((len(ids), FEATURES), np.float32)
    snapshots.features[members:] = np.eye(FEATURES)[topic] + np.eye(FEATURES)[TOPICS + role]
    snapshots.features[members:] += rng.normal(0, 0.1, (len(role), FEATURES))
    snapshots.node_data["group"] = np.r_[["member"] * members, role_names]
    snapshots.directed = True
    info = DatasetInfo(
        name=name,
        title="Planted neighbours",
        level="dynamic",
        task=LINK,
        predicts="which members share a hidden topic, and so link in the next snapshot",
        shift=f"Trend neighbours reveal a member's topic about {config.shift:.0%} of the time in training "
        f"and never afterwards; stable neighbours do so {STABLE_RELIABILITY:.0%} of the time throughout.",
        caveat="Validation is shifted too, so choosing the epoch on it uses some knowledge of the shift.",
        credit="A generated benchmark of this project.",
        environment_name="snapshot",
        tags=["dynamic"],
        settings=config.model_dump(),
    )
    pool = Pool.of(np.arange(members), STEPS)
    encoder = SnapshotEncoder(given=FEATURES, decays=())
    dataset = PlantedNeighbours(info, encoder, snapshots, _links(ids, topics, rng), pools=(pool, pool))
    dataset.topics, dataset.roles = topics, list(ROLES)
    return dataset


def _neighbours(ids: list[str], topics: np.ndarray, config: Config, rng: np.random.Generator) -> Snapshots:
    steps = np.arange(STEPS)
    trend = np.clip(config.shift + config.swing * np.cos(steps), 0, 1) * (steps < split_steps(STEPS)[0] - 1)
    role = np.repeat(np.arange(len(ROLES)), list(ROLES.values()))
    reliability = np.stack([np.full(STEPS, STABLE_RELIABILITY), trend, np.zeros(STEPS)], axis=1)[
        :, None, role
    ]
    shape = (*topics.shape, len(role))
    topic = np.where(rng.random(shape) < reliability, topics[..., None], rng.integers(TOPICS, size=shape))
    # A member's edges of one step take different numbers, so that none repeats.
    number = rng.random((*topics.shape, PER_TOPIC)).argsort(axis=2)[..., : len(role)]
    context = config.members + (role * TOPICS + topic) * PER_TOPIC + number
    time, member, slot = np.indices(shape).reshape(3, -1)
    return Snapshots.merged(ids, np.stack([context.ravel(), member], axis=1), time, STEPS, role=role[slot])


def _links(ids: list[str], topics: np.ndarray, rng: np.random.Generator) -> Snapshots:
    """Each member picks partners of its topic, for the following step."""
    rows = [np.zeros((0, 3), np.int64)]
    for step, topic in np.ndindex(STEPS - 1, TOPICS):
        group = np.flatnonzero(topics[step] == topic)
        if len(group) > 1:
            own = np.repeat(np.arange(len(group)), LINKS_PER_MEMBER)
            other = (own + rng.integers(1, len(group), len(own))) % len(group)
            rows.append(np.stack([group[own], group[other], np.full(len(own), step + 1)], axis=1))
    table = np.concatenate(rows)
    return Snapshots.merged(ids, table[:, :2], table[:, 2], STEPS)
