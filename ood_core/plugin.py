"""What a method of your own builds on; see docs/extending.md."""

from ood_core.graphs.batch import Batch
from ood_core.methods.backbone import BackboneConfig, BackboneMethod
from ood_core.methods.base import Card
from ood_core.methods.graph_method import Output
from ood_core.methods.registry import register_method

__all__ = ["BackboneConfig", "BackboneMethod", "Batch", "Card", "Output", "register_method"]
