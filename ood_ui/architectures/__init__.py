"""The sections of the Architectures page, one for each view that a method can declare."""

from collections.abc import Callable

from ood_core.runs.run import Run
from ood_ui.architectures import generation, interventions, mixes, multimodal

SECTIONS: dict[str, tuple[str, Callable[[Run], None]]] = {
    "interventions": ("Causal subgraph", interventions.show),
    "diffusion": ("Generated graphs", generation.show_diffusion),
    "curriculum": ("Curriculum", generation.show_curriculum),
    "modalities": ("Modalities", multimodal.show_modalities),
    "search": ("The search", multimodal.show_search),
    "architecture": ("Architecture per graph", mixes.show),
}
