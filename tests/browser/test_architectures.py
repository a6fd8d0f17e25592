import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def diagrams(app, count):
    pictures = app.main.get_by_alt_text("Architecture diagram")
    expect(pictures).to_have_count(count)
    return pictures.evaluate_all("images => images.map(image => image.src)")


def test_graphs_and_an_upload_get_their_own_architectures(app):
    app.open("architectures")
    before = diagrams(app, 5)
    assert len(set(before)) == 5
    expect(app.main.get_by_text("GRACES (shared)").first).to_be_visible()
    app.lasso()
    expect(app.main.get_by_text("selected").first).to_be_visible()
    app.press("Your graph")
    app.upload("ring.csv", b"a,b\nb,c\nc,d\nd,e\ne,a\ne,f\nf,g\n")
    expect(app.main.get_by_text("your graph").first).to_be_attached()
    assert diagrams(app, 5)[0] != before[0]


def test_without_a_donor_share_the_architecture_stays(app):
    app.open("architectures?method=carnas&mu=0")
    expect(app.main.get_by_text("Moved 0.0%")).to_be_visible()
    app.open("architectures?method=carnas&mu=100&donor=worst")
    own, moved = diagrams(app, 2)
    assert own != moved


def test_a_parent_has_many_children(app):
    app.open("architectures?method=dcgas&depth=12")
    child = app.main.get_by_alt_text("Child", exact=True)
    first = child.get_attribute("src")
    app.press("Another child")
    expect(child).not_to_have_attribute("src", first)
    assert "draw=1" in app.page.url
    app.press("Curriculum")
    expect(app.main.get_by_text("generated, motif lost").first).to_be_visible()


def test_the_multimodal_run_shows_its_shifts_and_its_search(app):
    app.open("architectures?data=multimodal")
    for text in ("image shifted", "both shifted", "learned weights"):
        expect(app.main.get_by_text(text).first).to_be_visible()
    app.press("The search")
    app.choose("The controller's policy for", "fusion")
    expect(app.main.get_by_text("product").first).to_be_visible()
