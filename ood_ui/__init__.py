"""Streamlit pieces that pages share, the launcher and the commands."""
