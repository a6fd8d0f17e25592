"""What every page starts with, and the ways it shows text, charts and errors."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from html import escape
from typing import Any
from urllib.parse import parse_qsl

import streamlit as st
from streamlit.runtime.pages_manager import PagesManager

from ood_core.errors import LensError
from ood_core.figures import svg
from ood_core.figures.marks import LegendEntry
from ood_core.figures.palette import DARK, LIGHT, Theme
from ood_ui.navigation import navigation

_STYLE = """<style>
[data-testid="stMainBlockContainer"] { padding: 3.6rem 2.5rem 3rem; max-width: 1400px; }
[data-testid="stMainBlockContainer"] h1 { font-size: 1.9rem; padding: 0.2rem 0 0.3rem; }
[data-testid="stMainBlockContainer"] h3 { font-size: 1.25rem; padding: 0.6rem 0 0.3rem; }
[data-testid="stCaptionContainer"] { opacity: 0.8; }
.lens-legend { display: flex; flex-wrap: wrap; gap: 0.1rem 1.1rem; font-size: 0.85rem; align-items: center; }
.lens-legend img { vertical-align: middle; margin-right: 0.2rem; }
.lens-line { overflow: hidden; overflow-wrap: anywhere; font-size: 0.9rem; }
.lens-line { display: -webkit-box; -webkit-box-orient: vertical; -webkit-line-clamp: 2; }
</style>"""


def setup(title: str, lead: str) -> None:
    """The page's title, and one sentence on how to read it."""
    if PagesManager.uses_pages_directory:
        # A direct link to a fresh server skips app.py. Declaring the navigation once ends that.
        navigation()
        st.rerun()
    st.set_page_config(
        page_title=f"{title} · OOD Lens" if title != "OOD Lens" else title, page_icon="🔍", layout="wide"
    )
    st.html(_STYLE)
    st.title(title, anchor=False)
    st.markdown(lead)


def theme() -> Theme:
    return DARK if st.context.theme.type == "dark" else LIGHT


def plain(text: object) -> str:
    """Text that Markdown shows as typed. Everything that may come from a user goes through this."""
    escaped = re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", str(text))
    # Links, emoji codes and arrows are found after unescaping; a word joiner breaks them up unseen.
    return re.sub(
        r"(\\:(?=\S)|www(?=\\\.)|\\@|\\-(?=\\[->])|\\<(?=\\[-=])|\\[>~](?=\\=))", "\\1\u2060", escaped
    ).replace("\n", "  \n")


@contextmanager
def errors() -> Iterator[None]:
    """Show a `LensError` as a message in place of the rest of the block."""
    try:
        yield
    except LensError as error:
        st.error(plain(error))


def plot(figure: Any, key: str | None = None, **options: Any) -> Any:
    config = {"displaylogo": False, "displayModeBar": "hover" if "on_select" in options else False}
    return st.plotly_chart(figure, theme=None, key=key, config=config, **options)


def legend(entries: Sequence[LegendEntry], remark: str = "") -> None:
    items = [
        '<span><img alt="" '
        f'src="{svg.data_url(svg.document(28, 14, [svg.swatch(0, 7, colour, form, theme())]))}">'
        f"{escape(label)}</span>"
        for label, colour, form in entries
    ]
    st.html(
        f'<div class="lens-legend">{"".join(items)}<span style="opacity:.65">{escape(remark)}</span></div>'
    )


def link(target: str, label: str) -> None:
    """A link to a page, given as `name` or `name?key=value`."""
    name, _, query = target.partition("?")
    st.page_link(
        f"pages/{name}.py",
        label=label,
        query_params=dict(parse_qsl(query)),
        icon=":material/arrow_forward:",
        icon_position="right",
    )
