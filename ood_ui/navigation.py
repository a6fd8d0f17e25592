"""The pages, in order. Their file names are their URLs."""

import streamlit as st
from streamlit.navigation.page import StreamlitPage

PAGES = (
    "overview",
    "showcases",
    "inspect",
    "compare",
    "environments",
    "factors",
    "architectures",
    "dynamics",
    "train",
)


def navigation() -> StreamlitPage:
    pages = [st.Page(f"pages/{name}.py", title=name.title(), url_path=name) for name in PAGES]
    return st.navigation(pages, position="top")
