"""Where shipped files, a user's runs and downloads live."""

import os
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).parent
# The wheel carries the assets inside the package; a checkout has them beside it.
ASSETS = _PACKAGE / "assets" if (_PACKAGE / "assets").is_dir() else _PACKAGE.parent / "assets"


def home() -> Path:
    return Path(os.environ.get("OOD_LENS_HOME") or platformdirs.user_data_dir("ood-lens")).expanduser()
