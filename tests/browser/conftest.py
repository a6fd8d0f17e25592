"""A real server and a real Chromium. Every test also fails on a request to another origin or a traceback."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.dashboard import PATIENCE, Dashboard, serve

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="session")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
        yield playwright.chromium.launch(executable_path=path, args=flags)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("home")) as url:
        yield url


@pytest.fixture
def visit(browser):
    """`visit(url)` gives a new visitor's `Dashboard` on that server."""
    dashboards = []

    def new_visitor(url):
        dashboards.append(Dashboard(browser, url))
        return dashboards[-1]

    yield new_visitor
    for dashboard in dashboards:
        crashes = dashboard.page.get_by_test_id("stException").count()
        dashboard.page.context.close()
        assert not crashes
        assert dashboard.foreign_requests == []


@pytest.fixture
def app(visit, server):
    return visit(server)
