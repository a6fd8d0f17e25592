"""OOD Lens. Serve it with `ood-lens`, or with `streamlit run app.py`."""

from ood_ui.navigation import navigation

navigation().run()
