import shutil

import pytest
from readable_models import CAPITAL, REGION, model_of

from featwright.report.html import render

playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])


@pytest.fixture(scope="module")
def report(results):
    return render(results["improved"])


@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_fits_the_screen_and_needs_nothing_else(browser, report, tmp_path, width):
    path, requests, complaints = tmp_path / "report.html", [], []
    report.save(path)
    page = browser.new_page(viewport={"width": width, "height": 700}, offline=True)
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(path.as_uri())
    assert (requests, complaints) == ([path.as_uri()], [])
    assert page.evaluate("document.documentElement.scrollWidth") == width
    box = page.locator("#verdict svg").bounding_box()
    assert box["width"] > 280
    assert box["y"] + box["height"] < 700


def test_names_stay_text_and_charts_share_no_id(browser, report):
    page = browser.new_page(offline=True)
    page.set_content(report.html)
    assert "<i>rate</i> $_$" in page.inner_text("header")
    assert "<b>cost</b> $^$" in page.locator("#decomposition text").all_text_contents()
    assert page.locator("i, leak").count() == 0
    ids = page.eval_on_selector_all("[id]", "all => all.map(each => each.id)")
    used = page.eval_on_selector_all("use", "all => all.map(each => each.href.baseVal.slice(1))")
    assert len(ids) == len(set(ids))
    assert set() < set(used) <= set(ids)


def test_in_a_notebook_styles_stay_apart_and_sql_is_copied(browser, report, search):
    page = browser.new_page(offline=True)
    hidden = "<style>h1 {display: none}</style><textarea></textarea>"
    page.set_content(hidden + report._repr_html_())
    frame = page.frame_locator("iframe")
    playwright.expect(frame.locator("h1")).to_be_visible()
    frame.locator("button").first.click()
    page.locator("textarea").press("ControlOrMeta+v")
    assert page.input_value("textarea").strip() == search.plan_.to_sql("my_table").strip()


@pytest.mark.parametrize("target", ["claims", "grade"])
def test_a_models_page_fits_a_phone_and_names_stay_text(browser, target):
    page = browser.new_page(viewport={"width": 360, "height": 700}, offline=True)
    page.set_content(model_of(target).report().html)
    page.eval_on_selector_all("#terms details", "all => all.forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert REGION in page.inner_text("#equation")
    assert CAPITAL in page.inner_text("#terms")
    ids = page.eval_on_selector_all("[id]", "all => all.map(each => each.id)")
    assert len(ids) == len(set(ids))
