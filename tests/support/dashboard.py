"""Start the dashboard, and drive it as a user would."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

PATIENCE = 90_000
ROOT = Path(__file__).parents[2]


@contextmanager
def serve(home, command=None, cwd=ROOT, **environment):
    """Yields the URL. `command` is a list of words that ends where the port goes."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    variables = {**os.environ, "OOD_LENS_HOME": str(home), "STREAMLIT_SERVER_HEADLESS": "true", **environment}
    command = [*(command or [sys.executable, "-m", "ood_ui.cli", "--port"]), str(port)]
    process = subprocess.Popen(command, cwd=cwd, env=variables, stdout=subprocess.DEVNULL)
    try:
        for _ in range(PATIENCE // 50):
            with socket.socket() as probe:
                if process.poll() is not None or probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.05)
        assert process.poll() is None, "the server did not start"
        yield Address(f"http://127.0.0.1:{port}", process.pid)
    finally:
        process.kill()
        process.wait()


class Address(str):
    def __new__(cls, url, pid):
        address = super().__new__(cls, url)
        address.pid = pid
        return address


class Dashboard:
    def __init__(self, browser, url, scheme="light", height=900):
        self.url = url
        self.page = browser.new_context(
            viewport={"width": 1280, "height": height}, color_scheme=scheme
        ).new_page()
        self.page.set_default_timeout(PATIENCE)
        self.foreign_requests = []
        self.page.on("request", self._note)

    def _note(self, request):
        if not request.url.startswith((self.url, "data:", "blob:", "file:")):
            self.foreign_requests.append(request.url)

    def open(self, path=""):
        self.page.goto(f"{self.url}/{path}")
        self.page.locator("h1").first.wait_for()
        return self.settle()

    def settle(self):
        """Wait until the script has stopped running."""
        for _ in range(2):
            self.page.wait_for_timeout(200)
            self.page.locator('[data-testid="stApp"][data-test-script-state="notRunning"]').wait_for()
        self.page.get_by_test_id("stSkeleton").locator("visible=true").first.wait_for(state="detached")
        return self

    @property
    def main(self):
        return self.page.get_by_test_id("stMain")

    def choose(self, label, option):
        self.page.get_by_role("combobox", name=label).first.click()
        self.page.get_by_role("option", name=option, exact=True).click()
        return self.settle()

    def press(self, name, nth=0):
        """Click a button, or one of a row of tabs."""
        self.main.locator("button").filter(has_text=name).locator("visible=true").nth(nth).click()
        return self.settle()

    def upload(self, name, content, nth=0):
        file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
        self.page.locator("input[type=file]").nth(nth).set_input_files(file)
        self.page.wait_for_timeout(400)
        return self.settle()

    def type(self, label, text):
        box = self.page.get_by_role("textbox", name=label)
        box.fill(text)
        box.blur()
        return self.settle()

    def scenes(self):
        """What each interactive node-link view draws."""
        self.page.locator(".scene canvas").first.wait_for()
        return self.page.locator(".scene").evaluate_all("views => views.map(view => view.scene)")

    def click_scene(self, x, y, nth=0):
        """Click at a scene's own coordinates."""
        view = self.page.locator(".scene").nth(nth)
        view.click(position=view.evaluate("(view, at) => view.network.canvasToDOM(at)", {"x": x, "y": y}))
        return self.settle()

    def lasso(self, nth=0):
        """Draw around the left half of a map."""
        area = self.page.locator(".js-plotly-plot").nth(nth).locator(".nsewdrag")
        area.scroll_into_view_if_needed()
        box, mouse = area.bounding_box(), self.page.mouse
        corners = [(0.01, 0.02), (0.55, 0.02), (0.55, 0.98), (0.01, 0.98)]
        for number, (x, y) in enumerate(corners):
            mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=3)
            if number == 0:
                mouse.down()
        mouse.up()
        return self.settle()

    def download(self, name):
        with self.page.expect_download() as download:
            self.page.get_by_test_id("stDownloadButton").get_by_role("button", name=name).click()
        return Path(download.value.path()).read_bytes()
