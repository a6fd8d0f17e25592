import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def plotted(app, expression):
    """`expression` of the traces of each of the first four charts."""
    expect(app.page.locator(".js-plotly-plot").nth(3)).to_be_visible()
    charts = app.page.locator(".js-plotly-plot")
    return charts.evaluate_all(
        f"charts => charts.slice(0, 4).map(chart => (traces => {expression})(chart.data))"
    )


def test_a_lasso_on_one_channel_selects_in_all_and_an_upload_is_placed(app):
    app.open("factors")
    for text in ("This set is an easy one", "Without the independence term", "Untrained"):
        expect(app.main).to_contain_text(text)
    assert plotted(app, "traces.map(trace => trace.name)") == [["no clique", "clique"]] * 4
    app.lasso(1)
    expect(app.main).to_contain_text("selected (")
    counts = plotted(app.settle(), "traces.flatMap(trace => trace.selectedpoints ?? []).length")
    assert len(set(counts)) == 1
    assert 0 < counts[0] < 1200
    app.press("Clear").press("Your graph")
    app.upload("ring.csv", "\n".join(f"{n},{(n + 1) % 8}" for n in range(8)).encode())
    expect(app.main).to_contain_text("The star is your graph")
    assert plotted(app.settle(), "traces.at(-1).name") == ["your graph"] * 4


def test_weights_show_the_dependence_the_clusters_and_the_standing_against_erm(app):
    app.open("factors?view=weights&method=stablegnn")
    for text in ("Dependence after", "Pooled graph", "the bias", "ERM at"):
        expect(app.main).to_contain_text(text)
    app.choose("Method", "OOD-GNN")
    expect(app.main).to_contain_text("between dimensions")
    expect(app.main).not_to_contain_text("Pooled graph")
    assert "method=ood-gnn" in app.page.url
