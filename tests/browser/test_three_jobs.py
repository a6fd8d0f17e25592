"""Browse, inspect and compare."""

import csv

from playwright.sync_api import expect

from tests.support.dashboard import serve

HOUSE_IDS = ["苯环", "<b>href</b>", "**x**", "=1+1", "<img src=x onerror=alert(1)>"]
HOUSE = [(1, 2), (2, 3), (3, 4), (1, 4), (0, 1), (0, 4)]
UPLOAD = "\n".join(
    [*(f"{HOUSE_IDS[u]},{HOUSE_IDS[v]}" for u, v in HOUSE), "苯环,a", "a,b", "a,c", "c,d", "c,e"]
).encode()


def lit(scene):
    return [edge for edge in scene["edges"] if edge["width"] > 1.5]


def test_a_deep_link_opened_first_works_offline(visit, tmp_path):
    with serve(tmp_path, OOD_LENS_DATA="", OOD_LENS_DOWNLOADS="") as url:
        app = visit(url).open("showcases?method=dir&graph=4&keep=3")
        expect(app.page.get_by_role("link", name="Overview")).to_be_visible()
        whole, invariant, variant = app.scenes()
        assert 3 <= len(invariant["edges"]) < 6
        assert len(whole["nodes"]) == len(variant["nodes"])
        app.open("showcases?data=ames")
        expect(app.main.locator("img.lens-picture")).to_have_count(8)
        app.choose("Split", "Test")
        expect(app.page.get_by_role("button", name="Download Ames")).to_be_visible()


def test_overview_shows_erm_fooled_and_links_to_each_method(app):
    app.open()
    expect(app.main).to_contain_text("Plain ERM: ✗")
    expect(app.main).to_contain_text("GIL: ✓")
    links = app.page.get_by_role("link", name="See it")
    expect(links).to_have_count(20)
    links.first.click()
    expect(app.page.locator("h1")).to_have_text("Showcases")
    assert "method=dir" in app.page.url


def test_the_gallery_filters_and_opens_a_graph(app):
    app.open("showcases").choose("Class", "house").choose("Base", "wheel")
    expect(app.main.get_by_text("wheel, ")).to_have_count(8)
    app.open("showcases?method=erm&outcome=wrong")
    expect(app.main.get_by_text("✗")).to_have_count(8)
    app.press("Open")
    assert [len(scene["edges"]) > 0 for scene in app.scenes()] == [True] * 3
    assert "graph=" in app.page.url


def test_each_kind_has_a_gallery_and_findings_name_patterns(app):
    for data in ("sst2", "mutagenicity", "mnist-75sp"):
        app.open(f"showcases?data={data}")
        expect(app.main.locator("img.lens-picture")).to_have_count(8)
        expect(app.main).to_contain_text("against it")
    app.open("showcases?view=findings")
    expect(app.main).to_contain_text("5 nodes, 6 edges")


def test_an_upload_is_explained_under_its_own_ids(app):
    app.open("inspect?source=upload&test=scores").upload("**mine**.csv", UPLOAD)
    expect(app.main).to_contain_text("Prediction: house")
    expect(app.main).to_contain_text("**mine**.csv")
    (scene,) = app.scenes()
    assert set(HOUSE_IDS) <= {node["tooltip"] for node in scene["nodes"]}
    assert len(lit(scene)) == 6
    expect(app.main.locator("img[src=x]")).to_have_count(0)
    rows = list(csv.DictReader(app.download("CSV").decode("utf-8-sig").splitlines()))
    assert {"苯环", "'=1+1"} <= {row["source"] for row in rows}


def test_the_offline_report_draws(app, tmp_path):
    (tmp_path / "report.html").write_bytes(app.open("compare?methods=dir,gil").download("HTML report"))
    app.page.goto((tmp_path / "report.html").as_uri())
    assert [len(lit(scene)) for scene in app.scenes()] == [6, 6]


def test_pasted_input_is_recognised_and_bad_input_is_named(app):
    box = "Edges, SMILES or sentences, one a line"
    app.open("inspect?source=paste").type(box, "Nc1ccc2ccccc2c1")
    expect(app.main).to_contain_text("mutagenic in the Ames test")
    app.type(box, "What a wonderful film.")
    expect(app.main).to_contain_text("Prediction: positive")
    app.type(box, '{"nodes": [')
    expect(app.page.get_by_test_id("stAlert")).to_contain_text("not valid JSON")
    expect(app.page.get_by_role("textbox", name=box)).to_have_value('{"nodes": [')


def test_an_edit_changes_the_prediction_and_undo_restores_it(app):
    app.open("inspect?example=crane-on-a-tree&test=edit")
    canvas = app.scenes()[1]
    at, edge = {node["id"]: node for node in canvas["nodes"]}, lit(canvas)[0]
    app.click_scene(*((at[edge["from"]][axis] + at[edge["to"]][axis]) / 2 for axis in "xy"), nth=1)
    expect(app.main).to_contain_text("points")
    assert len(app.scenes()[1]["edges"]) == len(canvas["edges"]) - 1
    assert len(app.press("Undo").scenes()[1]["edges"]) == len(canvas["edges"])
    app.press("Empty canvas").click_scene(200, 200, 1).click_scene(400, 200, 1).click_scene(
        200, 200, 1
    ).click_scene(400, 200, 1)
    assert [len(app.scenes()[1][part]) for part in ("nodes", "edges")] == [2, 1]


def test_swaps_and_neighbours_answer(app):
    app.open("inspect?test=swap")
    expect(app.main).to_contain_text("Stability over 4 new graphs")
    app.open("inspect?example=karate-club&test=nearest")
    expect(app.main).to_contain_text("To this model the graph is unlike the training data")
    app.open("inspect?kind=sentence&test=edit").type("Edit the sentence", "It was dreadful.")
    expect(app.main).to_contain_text("Now: negative")


def test_compare_shares_coordinates_and_shows_every_view(app):
    scenes = app.open("compare").scenes()
    assert len(scenes) == 5
    assert len({tuple((node["x"], node["y"]) for node in scene["nodes"]) for scene in scenes[:4]}) == 1
    expect(app.press("Disagreements").main.get_by_text("Open graph")).to_have_count(5)
    expect(app.press("Over seeds").main).to_contain_text("GIL (no-penalty)")
    expect(app.press("Stress").main).to_contain_text("grid (unseen)")
    assert b"Spurious-Motif & GIL" in app.press("All results").download("LaTeX")


def test_a_lasso_on_the_environments_gives_graphs_and_their_accuracy(app):
    app.open("environments").lasso()
    expect(app.main).to_contain_text("selected")
    expect(app.main).to_contain_text("accuracy")
    app.press("Open")
    expect(app.page.locator("h1")).to_have_text("Showcases")
    assert len(app.scenes()) == 3
