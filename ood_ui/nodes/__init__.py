"""Runs that classify the nodes of one graph, on the Showcases and Inspect pages."""

from ood_ui.nodes.views import inspect, showcase

__all__ = ["inspect", "showcase"]
