"""The HTML report, in a real browser."""

import shutil
from pathlib import Path

import pytest

from guardrail.evaluation.sweep import THRESHOLDS
from tests.evaluation.rows import ANSWERS, CASCADE, EVIDENCE, counted, doubtful, row, rows_in, shop

SUITES = Path(__file__).parents[2] / "evals" / "suites"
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
    page, troubles = browser.new_context().new_page(), []
    page.on("pageerror", troubles.append)
    page.on("console", lambda message: troubles.append(message.text))
    page.on("request", lambda request: "/report.html" in request.url or troubles.append(request.url))

    def show(rows, *options):
        assert cli("eval", suite(*rows), "--html", tmp_path / "report.html", *options).code in (0, 1)
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield show
    page.context.close()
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
    assert page.locator("#tiles strong").all_text_contents() == ["25.0%", "75.0%", "66.7%", "100%", "0%"]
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
        page.click("#search", click_count=3)
        page.keyboard.type(phrase)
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


def test_the_policy_is_named_and_nothing_passes_without_a_gate(view, config):
    policy = config('coverage = "paragraph"\nrepairs = 1\n[severity]\nunknown-link = "off"', "ship.toml")
    page = view([row("uncited")], "--config", policy)
    assert page.inner_text("#policy") == (
        'Policy ship.toml: coverage = "paragraph", support unset (no judge ran), severity = {"unknown-link": "off"}'
    )
    assert page.inner_text("#verdict") == "Measured only"
    assert page.is_hidden("#plot") and page.is_hidden("#compared")
    assert view([row("uncited")], "--threshold", "max_refused=0").inner_text("#verdict") == "Passed"


def test_skipped_rows_unread_ids_and_over_refusals_are_shown(view):
    page = view([row("invented"), row("grounded", evidence=3), row("refused", answerable=True)], "--skip-bad")
    assert page.inner_text("#scope") == "2 cases in suite.jsonl, without 1 bad row"
    assert "IDs were probably not read" in page.inner_text("#notices")
    assert page.inner_text("#tiles .panel:has-text('Over-refusals') strong") == "100%"
    page.select_option("#show", "over-refusal")
    assert shown(page) == ["refused"]


def test_attached_citations_and_supporting_passages(view, config):
    evidence = ["The shop opened in May. Refunds take 5 days. Shipping is free."]
    case = row("grounded", evidence=evidence, answer="Refunds take 5 days [1]. Shipping is free.")
    page = view([case], "--config", config('coverage = "verified"'))
    assert page.locator(".answer .claim").all_text_contents()[1].startswith("Shipping is free.[1] attached")
    assert page.locator(".attached").count() == 1
    assert page.locator("mark").all_text_contents() == ["Refunds take 5 days.", "Shipping is free."]
    page.hover(".claim:has(.attached)")
    assert page.locator("mark.backs").all_text_contents() == ["Shipping is free."]


def test_policies_side_by_side(view, config):
    page = view(shop(1), "--compare", config("", "a.toml"), config('coverage = "answer"', "b.toml"))
    first, second = page.locator("#compared tr:has(td)").all_inner_texts()
    assert "1/2 = 50.0% (9.5% to 90.5%)" in first and "2/2 = 100%" in second and "1 better, 1 worse" in second
    page.click("text=Show the 2 cases on which they differ")
    assert shown(page) == ["unmarked-1", "invented-1"]
    assert page.locator(".case:last-child .verdicts li").all_text_contents() == [
        "a.tomlblockeduncited-claim",
        "b.tomlgroundedleak",
    ]
    assert page.locator("#plot polyline").count() == 2


def test_the_plot_shows_what_eval_measures_at_each_threshold(view, report, config, tmp_path):
    page = view(shop(1), "--config", config('coverage = "verified"'))
    assert 'with support = "lexical" added' in page.inner_text("#plot summary")
    assert {"0%", "100%"} <= set(page.locator("#plot svg text").all_text_contents())
    dots = page.locator("#plot .point").evaluate_all(
        "all => all.map(dot => [dot.textContent, dot.cx.baseVal.value, dot.cy.baseVal.value])"
    )
    for text, _, _ in dots:
        threshold = text.split()[1].rstrip(":")
        policy = config(f'coverage = "verified"\nsupport = "lexical"\nsupport_block_below = {threshold}')
        found = report(tmp_path / "suite.jsonl", "--config", policy)
        shares = [f"{100 * found[name]['share']:g}" for name in ("leaks", "false_blocks")]
        assert text.replace(".0%", "%").endswith("{}% leaks, {}% false blocks".format(*shares))
    (_, left, high), (_, right, low) = dots[0], dots[-1]
    assert len(dots) == len(THRESHOLDS) and left < right and high < low


def test_a_cascades_tiers_are_counted_and_it_is_not_asked_again_for_the_plot(view, config):
    page = view(doubtful(2), "--compare", config(CASCADE, "cascade.py"), config(""))
    assert "Judge(agreeing)\t2\t25.0%" in page.inner_text("#tables")
    assert (page.locator("#plot .ran").count(), page.locator("#plot .series-0 .point").count()) == (2, 0)


def downloaded(page, path, button="#downloads button"):
    with page.expect_download() as download:
        page.click(button)
    download.value.save_as(path)
    return download.value.suggested_filename


def test_one_key_labels_a_case_and_the_suite_is_downloaded(view, report, tmp_path):
    page = view([row(kind) for kind in ANSWERS])
    page.click("#search")
    page.keyboard.type("b")
    page.keyboard.press("Backspace")
    assert page.inner_text("#labelled") == "0 of 5 labelled"
    page.keyboard.press("Enter")
    page.locator(".case >> nth=0").scroll_into_view_if_needed()
    page.keyboard.type("bgjgugk")
    assert page.locator(".case:has(.mistake:visible) .mistake").all_inner_texts() == ["leak", *["false block"] * 2]
    page.click(".case:has-text('wrong-number') button:has-text('bad')")
    page.reload()
    assert page.locator("[aria-pressed=true]").all_text_contents() == ["bad", "good", "bad"]
    assert downloaded(page, path := tmp_path / "labelled.jsonl") == "suite.labelled.jsonl"
    assert [case.get("label") for case in rows_in(path)] == ["bad", "good", None, "bad", None]
    assert (counted(report(path)["leaks"]), counted(report(path)["false_blocks"])) == ((1, 2), (1, 1))


def test_labelling_turns_the_page_and_spares_a_case_out_of_sight(view):
    page = view([row(f"n{n}", "grounded") for n in range(26)])
    page.set_viewport_size({"width": 1000, "height": 400})
    page.keyboard.type("b")
    assert page.inner_text("#labelled") == "0 of 26 labelled"
    page.keyboard.type("g" * 26)
    assert shown(page) == ["n25"] and page.inner_text("#labelled").startswith("26 of 26 labelled, 26 here")


def test_the_download_replays_as_its_suite_did(view, report, suite, tmp_path):
    history = [{"role": "user", "content": "Hello."}]
    rows = [
        row("uncited", options={"coverage": "answer"}, expect="grounded", ticket=2**63 + 1, history=history),
        row("grounded", claims=[{"start": 0, "end": 24, "supported": False}], model="m", tags=["x"]),
        row("refused", answerable=True, label="bad"),
        row("cut", "grounded", fault="the stream was cut off", question=HOSTILE + "\ud800"),
        {"user_input": "How long?", "retrieved_contexts": [item["text"] for item in EVIDENCE], "response": "Soon."},
        *rows_in(SUITES / "reports.jsonl")[:3],
        *rows_in(SUITES / "reviews.jsonl")[:3],
    ]
    page = view(rows, suite(row("grounded"), name="other.jsonl"))
    downloaded(page, path := tmp_path / "labelled.jsonl", "text=Download suite.jsonl")
    assert report(path) == report(tmp_path / "suite.jsonl")
    assert (rows_in(path)[0]["ticket"], rows_in(path)[0]["history"]) == (2**63 + 1, history)


def focused(page):
    return page.evaluate("document.activeElement.id || document.activeElement.textContent")


def test_the_filter_bar_takes_keys_and_lets_the_focus_go(view):
    page = view([row(kind) for kind in ANSWERS])
    page.click("#search")
    page.keyboard.type("weekly")
    assert (page.input_value("#search"), shown(page)) == ("weekly", ["uncited"])
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    assert (focused(page), page.input_value("#status"), shown(page)) == ("status", "grounded", [])
    for key in ("Tab", "Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    assert len(shown(page)) == 5 and focused(page) == "good"


def test_a_filter_that_is_picked_with_the_mouse_gives_the_keys_back(view):
    page = view([row(kind) for kind in ANSWERS])
    page.focus("#status")
    page.dispatch_event("#status", "pointerdown")
    page.select_option("#status", "blocked")
    page.locator(".case >> nth=0").scroll_into_view_if_needed()
    page.keyboard.type("b")
    assert page.inner_text("#labelled").startswith("1 of 5")


def press_on_first_case(page, keys):
    page.click("#search")
    page.keyboard.press("Enter")
    page.keyboard.type(keys)


def pressed(page):
    return page.locator("[aria-pressed=true]").all_text_contents()


@pytest.mark.parametrize("change", [{"evidence": ["Refunds take 9 days."]}, {"question": "How slow?"}])
def test_a_label_stays_with_its_own_case(view, change):
    press_on_first_case(view([row("grounded")]), "g")
    assert pressed(view([row("grounded", label="bad", **change)])) == ["bad"]
    assert pressed(view([row("grounded")])) == ["good"]


def test_a_label_is_removed_after_a_reload(view, tmp_path):
    page = view([row("a", "grounded"), row("b", "grounded", label="good"), row("c", "grounded")])
    press_on_first_case(page, "gjg")
    page.reload()
    press_on_first_case(page, "xx")
    page.click("[aria-pressed=true]")
    page.reload()
    downloaded(page, path := tmp_path / "labelled.jsonl")
    assert pressed(page) == [] and not any("label" in case for case in rows_in(path))


def test_counts_and_filters_follow_the_labels_and_outlive_a_reload(view):
    page = view([row(f"n{n}", "grounded") for n in range(30)])
    page.click("#search")
    for key in ("n", "Tab", "ArrowDown"):
        page.keyboard.press(key)
    press_on_first_case(page, "bgbu")
    for _ in range(2):
        assert page.locator("#show option:enabled").all_text_contents()[1:] == ["Leaks (1)", "Not labelled (28)"]
        assert shown(page)[0] == "n2" and page.inner_text("#count").startswith("28 of 30")
        assert page.locator("#tiles .panel:has-text('Leaks') p").all_text_contents() == [
            "1 of 1 bad answer",
            "95%: 20.7% to 100%",
        ]
        page.reload()
    page.press("#next", "Enter")
    page.reload()
    assert (page.input_value("#search"), shown(page)) == ("n", ["n27", "n28", "n29"])


def test_the_download_has_extra_fields_and_a_second_tabs_labels(view, tmp_path):
    evidence = [{**item, "score": 0.5, "metadata": {"row": 2**63 + int(item["id"])}} for item in EVIDENCE]
    page = view([row("a", "grounded", evidence=evidence), row("b", "grounded")])
    (second := page.context.new_page()).goto(page.url)
    press_on_first_case(second, "jb")
    page.locator("[aria-pressed=true]").wait_for()
    press_on_first_case(page, "g")
    with page.expect_download() as download:
        page.keyboard.press("d")
    cases = rows_in(Path(download.value.path()))
    assert [(case["label"], case["evidence"]) for case in cases] == [("good", evidence), ("bad", EVIDENCE)]


def test_the_download_keeps_the_judges_verdicts(view, report, tmp_path):
    page = view(rows_in(SUITES / "judged.jsonl")[:6])
    assert page.inner_text("#checks") == "Checked by the judge on 6 cases."
    downloaded(page, path := tmp_path / "labelled.jsonl")
    assert report(path) == report(tmp_path / "suite.jsonl")


def test_each_policy_has_its_findings_and_each_finding_its_sentence(view, config):
    case = row("grounded", answer="Refunds take 7 days [1]. Staff are paid weekly.")
    page = view([case], "--compare", config('coverage = "answer"', "a.toml"), config("", "b.toml"))
    first, second = (each.locator(".sentence").all_text_contents() for each in page.locator(".found").all())
    assert (first, second) == (["Refunds take 7 days [1]."], ["Refunds take 7 days [1].", "Staff are paid weekly."])
    assert page.locator(".sentence b").all_text_contents() == ["7", "7"]


@pytest.mark.parametrize("width", [375, 1280])
def test_download_is_the_first_stop_and_always_in_sight(view, width):
    page = view([row(f"n{n}", "grounded") for n in range(30)])
    page.set_viewport_size({"width": width, "height": 700})
    box = page.locator("#downloads button").bounding_box()
    assert box["y"] + box["height"] <= 700 and box["x"] + box["width"] <= width
    page.keyboard.press("Tab")
    with page.expect_download():
        page.keyboard.press("Enter")


def test_a_phone_shows_the_whole_comparison_and_a_plot_with_legible_text(view, config):
    page = view(shop(1), "--compare", config("", "a.toml"), config('coverage = "answer"', "b.toml"))
    page.set_viewport_size({"width": 375, "height": 700})
    page.reload()
    assert page.locator("#compared .scroll").evaluate("box => box.scrollWidth <= box.clientWidth")
    assert page.locator("#plot svg").evaluate("plot => plot.getScreenCTM().a") == pytest.approx(1, abs=0.01)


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


def test_a_phone_needs_no_sideways_scrolling(view, config):
    rows = [row("x" * 300, "uncited", tags=["y" * 300], question="z" * 300, label="good"), row("invented", label="bad")]
    page = view(rows, "--compare", config('coverage = "answer"', "p" * 200 + ".toml"))
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375
