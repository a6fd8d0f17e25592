import re

from playwright.sync_api import expect

from tests.support.dashboard import serve
from tests.support.dynamic import as_csv, edge_rows

TRACES = (
    "plot => plot._fullData.map(t => ({name: t.name, mode: t.mode, x: Array.from(t.x ?? [], v => v || 0)}))"
)


def traces(app, nth, mode=None):
    plot = app.page.locator(".js-plotly-plot").nth(nth)
    plot.locator(".main-svg").first.wait_for()
    return [trace for trace in plot.evaluate(TRACES) if mode in (None, trace.get("mode"))]


def test_time_moves_edges_but_not_nodes_and_a_click_picks_a_node(app):
    app.open("dynamics?time=3")
    expect(app.main).to_contain_text("Snapshot 3 predicts a training snapshot")
    expect(app.main).to_contain_text(re.compile(r"variance over snapshots .{30,40}, a gain"))
    nodes, edges = traces(app, 0, "markers"), traces(app, 0, "lines")
    assert [trace["name"] for trace in traces(app, 1)] == ["relied on", "played down", "truly invariant"]
    app.main.get_by_role("button", name="Play").click()
    expect(app.page).not_to_have_url(re.compile("time=[34]$"))
    app.press("Pause")
    assert traces(app, 0, "markers") == nodes and traces(app, 0, "lines") != edges
    focal = app.page.locator(".js-plotly-plot .scatterlayer").first.locator(".trace").nth(5).locator(".point")
    focal.nth(2).click(force=True)
    expect(app.main).to_contain_text("What member 3 relies on")
    expect(app.page).to_have_url(re.compile(r"node=member(\+|%20)3"))


def test_spectrum_environments_and_curves(app):
    app.open("dynamics?data=frequency-sbm&stop=11,12")
    expect(app.main).to_contain_text("your choice")
    planted = {trace["name"]: trace["x"] for trace in traces(app, 0, "markers")}
    assert planted["planted invariant frequency"] == [11, 12, 14, 15, 16]
    app.open("dynamics?method=eagle")
    expect(app.main).to_contain_text(re.compile(r"Environment \d: invariant"))
    app.open("dynamics?view=compare")
    names = {trace["name"] for trace in traces(app, 0)}
    assert {"DIDA", "DIDA (no-penalty)", "ERM", "untrained: both active of late"} <= names


def test_offline_an_upload_trains_across_a_reload_and_is_inspected(visit, tmp_path):
    with serve(tmp_path, OOD_LENS_DATA="") as url:
        app = visit(url).open("dynamics?data=collegemsg")
        expect(app.main).to_contain_text("Download CollegeMsg")
        app.press("Your data").upload("short.csv", b"a,b,1\nb,c,2\na,c,3\n")
        expect(app.main).to_contain_text("too few snapshots: 3")
        app.upload("mail.csv", as_csv(edge_rows()).replace("n0,", "<b>n0</b>,").encode())
        expect(app.main).to_contain_text("in 16 snapshots")
        app.page.get_by_role("spinbutton", name="Epochs").fill("5")
        app.page.keyboard.press("Enter")
        app.settle().press("Train")
        app.page.reload()
        app.press("Inspect the result")
        expect(app.main).to_contain_text("Likeliest next partners")
        expect(app.main).to_contain_text("<b>n0</b>")
        expect(app.main).to_contain_text("2024-02")
