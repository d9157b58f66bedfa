"""The HTML report, in a real browser."""

import shutil

import pytest

from tests.evaluation.rows import ANSWERS, row

HOSTILE = '</script><script>window.ran=1</script><img src=x onerror="window.ran=1"><!--<script>{script}{data}\u2028&lt;'


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def view(browser, cli, suite, tmp_path):
    """Open the report of these rows. It must raise no error and ask for nothing but itself."""
    page, troubles = browser.new_page(), []
    page.on("pageerror", troubles.append)
    page.on("console", lambda message: troubles.append(message.text))
    page.on("request", lambda request: request.url.endswith("report.html") or troubles.append(request.url))

    def show(rows, *options):
        assert cli("eval", suite(*rows), "--html", tmp_path / "report.html", *options).code in (0, 1)
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield show
    page.close()
    assert troubles == []


def shown(page):
    return page.locator(".case h3").all_text_contents()


def test_summary_filters_and_search(view):
    page = view(
        [
            row("grounded", tags=["easy"], model="a"),
            row("uncited", tags=["hard"], model="b"),
            row("invented", tags=["hard"], model="a", expect="grounded"),
            row("refused", evidence=["Parcels go by Zeppelin."]),
        ]
    )
    assert page.inner_text("#verdict") == "Failed: 1 unmet expectation"
    assert page.locator("#tiles strong").all_text_contents() == ["25.0%", "75.0%", "66.7%", "100%"]
    assert shown(page) == ["invented", "grounded", "uncited", "refused"]
    page.click(".bar:has-text('uncited-claim')")
    assert shown(page) == ["uncited"]
    page.click("text=Clear")
    page.select_option("#tag", "hard")
    page.select_option("#model", "a")
    assert shown(page) == ["invented"]
    page.select_option("#status", "grounded")
    assert page.inner_text("#cases") == "No case matches."
    page.click("text=Clear")
    for phrase, found in [("PAID weekly", ["uncited"]), ("zeppelin", ["refused"]), (".*", [])]:
        page.fill("#search", phrase)
        assert shown(page) == found


def test_claims_are_coloured_beside_their_evidence(view):
    answer = "Shipping 🚚🚚 is free [2]. Refunds take 7 days [1]. Staff are paid weekly."
    page = view([row("grounded", answer=answer)])
    assert page.text_content(".answer") == answer
    assert page.locator(".answer .claim.passed").all_text_contents() == ["Shipping 🚚🚚 is free [2]."]
    assert page.locator(".answer .claim.error").all_text_contents() == [
        "Refunds take 7 days [1].",
        "Staff are paid weekly.",
    ]
    assert page.locator(".fault").all_text_contents() == ["7"]
    colours = page.locator(".answer .claim").evaluate_all("all => all.map(e => getComputedStyle(e).backgroundColor)")
    assert colours[0] != colours[1] == colours[2]
    page.hover(".answer .claim.passed")
    assert page.locator(".passage.lit").all_text_contents() == ["[2]Shipping is free."]
    assert page.locator(".evidence").bounding_box()["x"] > page.locator(".answer").bounding_box()["x"]


def test_support_is_shown(view):
    evidence = ["The shop opened in May. Refunds take 5 days."]
    page = view([row("grounded", evidence=evidence, options={"support": "lexical"})])
    assert page.inner_text(".score").startswith("support ")
    assert page.inner_text(".passage mark") == "Refunds take 5 days."


def test_text_stays_text(view):
    evidence = [{"id": "1", "text": HOSTILE, "title": HOSTILE, "url": "javascript:window.ran=1"}]
    case = row(HOSTILE, "grounded", question=HOSTILE, model=HOSTILE, tags=[HOSTILE, "__proto__"], evidence=evidence)
    page = view([{**case, "answer": f'It says "{HOSTILE}" [1].', "expect": {"cited_sources": [HOSTILE]}}])
    assert page.evaluate("window.ran") is None
    assert page.locator("main :is(img, script, a)").count() == 0
    assert [page.text_content(part) for part in (".case h3", ".question", ".passage .text")] == [HOSTILE] * 3
    assert HOSTILE in page.text_content(".answer")


def test_ten_thousand_cases_are_paged(view):
    kinds = list(ANSWERS)
    page = view([row(f"n{n}", kinds[n % 5]) for n in range(10_000)], "--jobs", 1)
    assert page.inner_text("#count") == "10,000 of 10,000 cases, 1 to 25 shown"
    assert page.locator("main *").count() < 2_000
    page.click("#next")
    assert shown(page)[0] == "n25"
    page.fill("#page", "9999")
    page.press("#page", "Enter")
    assert shown(page)[-1] == "n9999" and page.is_disabled("#next")
    page.fill("#search", "n7654")
    assert shown(page) == ["n7654"]


def test_a_phone_needs_no_sideways_scrolling(view):
    page = view([row("x" * 300, "uncited", tags=["y" * 300], question="z" * 300, label="good")])
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375
