"""The dashboard as a visitor times it, in Chromium: `python -m benchmarks.dashboard`."""

import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import psutil
from playwright.sync_api import sync_playwright

from ood_ui.navigation import PAGES
from tests.support.dashboard import Dashboard, serve

PICTURE = "img.lens-picture, .scene canvas, .js-plotly-plot .main-svg"
TABS = 8
# From the click until the script that it started has finished and the next frame is painted.
_STOPWATCH = """() => { window.answered = new Promise((resolve) => {
  let clicked, running = false;
  addEventListener("pointerup", () => { clicked = performance.now(); }, { capture: true, once: true });
  const app = document.querySelector("[data-testid=stApp]");
  new MutationObserver(() => {
    const idle = app.dataset.testScriptState === "notRunning";
    if (running && idle) requestAnimationFrame(() => resolve((performance.now() - clicked) / 1000));
    running ||= !idle;
  }).observe(app, { attributes: true });
}); }"""


def first_picture(app: Any, path: str) -> float:
    started = time.perf_counter()
    app.page.goto(f"{app.url}/{path}", wait_until="commit")
    app.page.locator(PICTURE).first.wait_for()
    elapsed = time.perf_counter() - started
    app.settle()
    return elapsed


def click(app: Any, action: Callable[[], object]) -> float:
    app.page.evaluate(_STOPWATCH)
    action()
    return app.page.evaluate(
        "Promise.race([answered, new Promise((late) => setTimeout(late, 2e4, Infinity))])"
    )


def clicks(app: Any) -> dict[str, tuple[str, Callable[[int], object]]]:
    """Each is done three times, on something new each time where the page allows."""

    def button(name: str, nth: int = 0) -> None:
        app.main.locator("button").filter(has_text=name).locator("visible=true").nth(nth).click()

    def option(label: str, nth: int) -> None:
        app.page.get_by_role("combobox", name=label).first.click()
        app.page.evaluate(_STOPWATCH)
        app.page.get_by_role("option", selected=False).nth(nth).click()

    def edit(nth: int) -> None:
        app.page.locator(".scene").nth(1).click(position={"x": 20 + 25 * nth, "y": 20})

    return {
        "overview: another example": ("", lambda n: button("Another example")),
        "showcases: open a graph": ("showcases", lambda n: button("Open", n)),
        "showcases: next page": ("showcases?page={n}", lambda n: button("Next")),
        "inspect: another example": ("inspect", partial(option, "Example")),
        "inspect: another molecule": ("inspect?kind=molecule", partial(option, "Example")),
        "inspect: edit the graph": ("inspect?test=edit", edit),
        "compare: next graph": (
            "compare?graph={n}",
            lambda n: app.page.get_by_test_id("stNumberInputStepUp").click(),
        ),
        "environments: recolour": ("environments", partial(option, "Colour by")),
    }


def main() -> None:
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as home:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-background-networking", "--disable-gpu"],
        )
        started = time.perf_counter()
        with serve(home) as url:
            app, server = Dashboard(browser, url), psutil.Process(url.pid)
            waited = time.perf_counter() - started
            print(f"from starting the server to the first picture: {waited + first_picture(app, ''):.1f} s")
            for page in PAGES:
                path = "" if page == PAGES[0] else page
                print(
                    f"{page}: first picture {first_picture(app, path):.2f} s cold, "
                    f"{first_picture(app, path):.2f} s warm",
                    flush=True,
                )
            for name, (path, action) in clicks(app).items():
                times = []
                for number in range(3):
                    app.open(path.format(n=2 * number + 2))
                    times.append(click(app, partial(action, number)))
                print(f"{name}: {statistics.median(times):.2f} s", flush=True)
            print(f"server memory after all pages: {server.memory_info().rss / 1e9:.2f} GB")

            tabs = [Dashboard(browser, url) for _ in range(TABS)]
            for tab in tabs:
                tab.page.goto(f"{url}/compare?graph=77", wait_until="commit")
            for tab in tabs:
                tab.page.get_by_text("HTML report").wait_for()
            answers = [tab.settle().scenes() for tab in tabs]
            errors = sum(tab.page.get_by_test_id("stException").count() for tab in tabs)
            same = answers == [app.open("compare?graph=77").scenes()] * TABS
            print(
                f"{TABS} tabs at once: {errors} errors, same answers as one: {same}, "
                f"{server.memory_info().rss / 1e9:.2f} GB"
            )


if __name__ == "__main__":
    main()
