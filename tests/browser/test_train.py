import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

from ood_core.runs.run import Run
from ood_core.runs.store import archive
from tests.support.dashboard import ROOT, serve

STORED = archive(Run(ROOT / "tests" / "fixtures" / "format-1" / "molecules"))


@pytest.mark.real_data
def test_from_a_plain_csv_to_a_highlighted_molecule(visit, tmp_path):
    rows = (Path(os.environ["OOD_LENS_DATA"]) / "ames" / "AMES_All_Data.csv").read_bytes().splitlines()
    table = b"\n".join(rows[::6])
    with serve(tmp_path) as url:
        app = visit(url).open("train?view=upload").upload("my assay.csv", table)
        expect(app.main).to_contain_text("Conflicting labels")
        for method in ("ERM", "GIL"):
            app.main.get_by_text(f"Settings of {method}").click()
            epochs = (
                app.page.get_by_test_id("stExpander")
                .filter(has_text=f"Settings of {method}")
                .get_by_role("spinbutton", name="epochs", exact=True)
            )
            epochs.fill("1")
            epochs.blur()
            app.settle()
        app.press("Start training")
        expect(app.page.get_by_role("button", name="Cancel")).to_be_visible()
        app.open("train?view=runs")
        app.page.get_by_role("link", name="Open GIL").click(timeout=300_000)
        expect(app.main.locator("img.lens-picture")).to_have_count(8)
        expect(app.main).to_contain_text("my assay.csv")
        expect(app.main).to_contain_text("invariant, for the prediction")


def test_a_shared_server_keeps_visitors_apart(visit, tmp_path):
    with serve(tmp_path, OOD_LENS_SHARED="1", OOD_LENS_ALLOW_TRAINING="1") as url:
        first = visit(url).open("train?view=runs").upload("run.zip", STORED).press("Load")
        first.press("Rename").type("Name", "**secret**").page.get_by_role("button", name="Save").click()
        expect(first.settle().open("train?view=runs").main).to_contain_text("**secret**")
        expect(visit(url).open("train?view=runs").main).to_contain_text("You have no runs yet")
        first.press("Delete").page.get_by_role("button", name="Delete for good").click()
        expect(first.main).to_contain_text("You have no runs yet")


def test_a_shared_server_does_not_train_unless_told_to(visit, tmp_path):
    with serve(tmp_path, OOD_LENS_SHARED="1") as url:
        app = visit(url).open("train")
        expect(app.main).to_contain_text("Training is off")
        expect(app.page.get_by_role("button", name="Start training")).to_have_count(0)
