"""Widgets whose state is a query parameter.

Streamlit's own binding puts a widget's displayed label in the URL. These put a stable key there, so
links survive a change of wording. An unknown value falls back on the default.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import streamlit as st


def go(**values: object) -> None:
    """Set parameters, or drop those given as None. Meant as a callback."""
    for key, value in values.items():
        if value is None:
            st.query_params.pop(key, None)
        else:
            st.query_params[key] = str(value)


def _bound(key: str, value: Any, resets: Sequence[str], encode: Callable[[Any], str] = str) -> dict[str, Any]:
    state = f"url:{key}"
    st.session_state[state] = value

    def publish() -> None:
        go(**dict.fromkeys(resets), **{key: encode(st.session_state[state])})

    return {"key": state, "on_change": publish}


def _current(key: str, options: Mapping[str, str], default: str | None) -> str:
    return next(value for value in (st.query_params.get(key), default, *options) if value in options)  # type: ignore[return-value]


def select(
    label: str,
    key: str,
    options: Mapping[str, str],
    default: str | None = None,
    resets: Sequence[str] = (),
    **more: Any,
) -> str:
    """`options` maps each URL value to its label. Changing it drops the parameters in `resets`."""
    bound = _bound(key, _current(key, options, default), resets)
    return st.selectbox(label, list(options), format_func=options.__getitem__, **bound, **more)


def tabs(
    key: str,
    options: Mapping[str, str],
    default: str | None = None,
    resets: Sequence[str] = (),
    label: str = "",
) -> str:
    """A row of buttons. Unlike Streamlit's tabs, only the chosen part of the page then runs."""
    bound = _bound(key, _current(key, options, default), resets)
    visibility: Any = "visible" if label else "collapsed"
    return st.segmented_control(
        label or key,
        list(options),
        required=True,
        format_func=options.__getitem__,
        label_visibility=visibility,
        **bound,
    )


def several(
    label: str, key: str, options: Mapping[str, str], default: Sequence[str], most: int | None = None
) -> list[str]:
    given = st.query_params.get(key)
    chosen = [value for value in dict.fromkeys((given or "").split(",")) if value in options]
    value = (chosen if chosen or given == "" else list(default))[:most]
    bound = _bound(key, value, (), ",".join)
    return st.multiselect(label, list(options), format_func=options.__getitem__, max_selections=most, **bound)


def number(key: str, low: int, high: int, default: int) -> int:
    """A whole-number parameter, kept within bounds."""
    given = st.query_params.get(key, "")
    return min(max(int(given) if given.isdecimal() and len(given) < 12 else default, low), high)


def slider(label: str, key: str, low: int, high: int, default: int, **more: Any) -> int:
    if high <= low:
        return low
    return st.slider(label, low, high, **_bound(key, number(key, low, high, default), ()), **more)


def stepper(label: str, key: str, low: int, high: int, default: int) -> int:
    return st.number_input(label, low, high, **_bound(key, number(key, low, high, default), ()))
