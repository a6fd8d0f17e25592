import os
from pathlib import Path

import pytest
import torch
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)


def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.path.parts:
            item.add_marker(pytest.mark.browser)


def pytest_runtest_setup(item):
    if item.get_closest_marker("real_data") and not Path(os.environ.get("OOD_LENS_DATA") or "/none").is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("OOD_LENS_DATA does not name the public data")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test touches the user's own runs."""
    monkeypatch.setenv("OOD_LENS_HOME", str(tmp_path / "home"))
    return tmp_path / "home"
