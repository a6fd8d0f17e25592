"""Build the wheel, install it outside the checkout, and see it explain a graph and serve the dashboard."""

import json
import os
import shutil
import site
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.support.dashboard import PATIENCE, ROOT, Dashboard, serve


def main():
    os.environ.pop("PYTHONPATH", None)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(
            [sys.executable, "-m", "build", "--wheel", "-o", folder, ROOT],
            check=True,
            stdout=subprocess.DEVNULL,
        )
        venv.create(folder / "env")
        python, command = folder / "env/bin/python", folder / "env/bin/ood-lens"
        wheel = next(folder.glob("*.whl"))
        subprocess.run(
            [sys.executable, "-m", "pip", "--python", python, "install", "-q", "--no-deps", wheel], check=True
        )
        # Dependencies are borrowed. A plain path entry does not bring the editable checkout along.
        next(folder.glob("env/lib/*/site-packages")).joinpath("borrowed.pth").write_text(
            site.getsitepackages()[0]
        )
        where = subprocess.check_output(
            [python, "-c", "from ood_core.paths import ASSETS; print(ASSETS)"], cwd=folder, text=True
        )
        assert where.startswith(name), where

        (folder / "s.txt").write_text("A wonderful film.")
        printed = subprocess.check_output(
            [command, "explain", "s.txt", "--run", "sst2/gil/chain", "--json"], cwd=folder
        )
        assert json.loads(printed)["graphs"][0]["prediction"] == "positive"
        with serve(folder / "home", [command, "--port"], cwd=folder) as url, sync_playwright() as playwright:
            app = Dashboard(playwright.chromium.launch(executable_path=shutil.which("chromium")), url)
            assert app.open("inspect").scenes()[0]["edges"]
            expect(app.open().main).to_contain_text("GIL: ✓", timeout=PATIENCE)
    print("The wheel installs, explains and serves.")


if __name__ == "__main__":
    main()
