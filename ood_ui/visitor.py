"""Whose runs a visitor sees, and what they may do."""

import os
import re
import secrets
from functools import cache

import streamlit as st

from ood_core import paths
from ood_core.runs.store import RunStore
from ood_ui.launcher import is_loopback

_COOKIE = "ood_lens_visitor"


def is_shared() -> bool:
    """Served beyond loopback, or declared shared because a proxy stands in front."""
    return os.environ.get("OOD_LENS_SHARED") == "1" or not is_loopback(st.get_option("server.address"))


def may_train() -> bool:
    return not is_shared() or os.environ.get("OOD_LENS_ALLOW_TRAINING") == "1"


@cache
def device() -> str:
    import torch

    from ood_core.training.devices import choose_device

    # A page's graphs are small, and visitors' threads would fight over the cores.
    torch.set_num_threads(1)
    return str(choose_device(os.environ.get("OOD_LENS_DEVICE")))


def device_name() -> str:
    from ood_core.training.devices import choose_device, describe_device

    return describe_device(choose_device(device()))


def store() -> RunStore:
    """On a shared server each browser has a folder of its own, named by a secret cookie."""
    return RunStore(paths.home() / "visitors" / _token() if is_shared() else None, device())


def remember() -> None:
    """Set that cookie, so that a visitor's runs and jobs survive a reload."""
    if is_shared():
        cookie = f"{_COOKIE}={_token()}; max-age=31536000; path=/; SameSite=Strict"
        st.html(f'<script>document.cookie = "{cookie}";</script>', unsafe_allow_javascript=True)


def _token() -> str:
    if _COOKIE not in st.session_state:
        sent = str(st.context.cookies.get(_COOKIE, ""))
        st.session_state[_COOKIE] = sent if re.fullmatch("[0-9a-f]{32}", sent) else secrets.token_hex(16)
    return st.session_state[_COOKIE]
