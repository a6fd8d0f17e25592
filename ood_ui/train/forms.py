"""Forms built from a config's fields."""

from collections.abc import Collection
from typing import Any, Literal, get_args, get_origin

import streamlit as st
from pydantic import BaseModel

_ACROSS = 4


def settings_form(defaults: BaseModel, key: str, skip: Collection[str] = ()) -> dict[str, Any]:
    """One widget per field; gives the values that differ from `defaults`. The config itself checks them."""
    fields = {name: field for name, field in type(defaults).model_fields.items() if name not in skip}
    changed = {}
    cells: list[Any] = []
    for name, field in fields.items():
        cells = cells or list(st.columns(_ACROSS, vertical_alignment="bottom"))
        cell, default = cells.pop(0), getattr(defaults, name)
        shared = {"key": f"{key}:{name}:{default}", "help": field.description}
        if get_origin(field.annotation) is Literal:
            options = get_args(field.annotation)
            value = cell.selectbox(name, options, options.index(default), **shared)
        elif isinstance(default, bool):
            value = cell.checkbox(name, default, **shared)
        elif isinstance(default, int):
            value = cell.number_input(name, value=default, step=1, **shared)
        elif isinstance(default, float):
            shown = float(f"{default:.4g}")
            value = cell.number_input(name, value=shown, step=abs(shown) / 10 or 0.1, format="%g", **shared)
            value = default if value == shown else value
        else:
            value = cell.text_input(name, default or "", **shared) or default
        if value != default:
            changed[name] = value
    return changed
