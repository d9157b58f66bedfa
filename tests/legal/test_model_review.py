import json
import os

import pytest

import guardrail
from guardrail.legal import fix, load_rules, review, review_manuscript
from tests.helpers.provider import Raw
from tests.legal.reviews import error, written
from tests.legal.rulebook import ERRORS, rulebook

TEXT = "Oakes, 12 F.3d 40, 44 (9th Cir.) (Holding so) (“The term is narrow.”); 9 U.S.C. §§\u00a012, 14."
YEAR = error("(9th Cir.)", "(9th Cir. 1994)", bluebook_rule="10.5")


class Scripted:
    def __init__(self, *replies):
        self.replies, self.prompts = replies, []

    def __call__(self, messages):
        self.prompts.append(messages)
        reply = self.replies[min(len(self.prompts), len(self.replies)) - 1]
        if isinstance(reply, Exception):
            raise reply
        return reply


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr("tenacity.nap.time", type("Clock", (), {"sleep": staticmethod(lambda seconds: None)}))


def reviewed(*errors, text=TEXT, **options):
    result = review(text, model=Scripted(written(text, *errors)), **options)
    verdict = guardrail.check(json.dumps(result), load_rules(options.get("rules")), question=text, profile="review")
    assert verdict.status == "grounded", verdict.explain()
    return result


def summary(result):
    return [(entry["found_by"], entry["confidence"]) for entry in result["errors"]]


def test_code_and_model_findings_are_merged():
    result = reviewed(YEAR)
    assert summary(result) == [("model", 0.8), ("code", 1.0)]
    assert result["corrected_version"] == TEXT.replace("Cir.)", "Cir. 1994)").replace("Holding", "holding")
    assert (result["is_correct"], result["complete"], result["answered_by"]) == (False, True, "primary")


def test_a_models_fix_can_surround_one_of_codes():
    text = "Ann Hale, The Court's Docket, 99 Yale L.J. 1 (1990)."
    result = reviewed(error("The Court's Docket", "*The Court's Docket*", bluebook_rule="16.1"), text=text)
    assert result["corrected_version"] == "Ann Hale, *The Court’s Docket*, 99 Yale L.J. 1 (1990)."


def test_one_model_finding_can_agree_with_several_of_codes():
    result = reviewed(error('"see § 4"', "“see § 4”", rb_rule="24.4"), text='It said "see § 4" twice.')
    assert (summary(result), result["dropped"]) == ([("both", 1.0), ("code", 1.0), ("both", 1.0)], [])


def test_a_fix_inside_a_word_is_made_once():
    assert reviewed(error("e", "ee"), text="Lee")["corrected_version"] == "Leee"


def test_agreement_with_code_gives_one_finding():
    result = reviewed(error("(Holding so)", "(holding so)"))
    assert (summary(result), result["dropped"]) == ([("both", 1.0)], [])


def test_agreement_raises_a_models_confidence():
    assert summary(reviewed(YEAR, {**YEAR, "current": "Cir.)", "correct": "Cir. 1994)"}))[0] == ("model", 0.96)
    doubtful = reviewed(error("(Price", "(price"), text="Oakes, 12 F.3d at 4 (Price controls upheld).")
    assert (summary(doubtful), doubtful["warnings"]) == ([("both", 0.9)], [])


@pytest.mark.parametrize(
    ("false", "reason"),
    [
        (error("“The term", "“the term"), "misflagged-parenthetical"),
        (error("is narrow", "is wide"), "altered-quotation"),
        (error("Oakes", "Oakes"), "no-change"),
        (error("Brill", "Brill, Inc."), "span-not-found"),
        (error("Oakes", "Oaks", bluebook_rule="99"), "unknown-id"),
        (error("Oakes", "Oaks", bluebook_rule="N/A"), "uncited-claim"),
        (error("Oakes", "*Oakes"), "broken-markup"),
        (error("Oakes", "[SC]Oakes"), "broken-markup"),
        (error("Oakes", "Oakes\x00"), "broken-markup"),
        (error("Holding", "Finding"), "conflict: code"),
        (error("“The term is narrow.”", '"The term is narrow."'), "conflict: the fix would itself be an error"),
    ],
)
def test_dropped_findings_stay_visible(false, reason):
    result = reviewed(false)
    [dropped] = result["dropped"]
    assert dropped["reason"].startswith(reason) and dropped["current"] == false["current"]
    assert result["corrected_version"] == fix(TEXT)


@pytest.mark.parametrize(
    ("text", "current", "correct", "check"),
    [
        ("*Id.* at 1240–41.", "1240–41", "1240-1241", "page-range"),
        ("*Id.* at 4.", "*Id.*", "Id.", "short-form"),
        ("Hale, 3 U.S. 1 (holding so).", "holding", "Holding", "parenthetical-capital"),
    ],
)
def test_a_fix_is_known_by_its_effect_whatever_it_is_called(text, current, correct, check):
    result = reviewed(error(current, correct), text=text)
    assert result["is_correct"] and check in result["dropped"][0]["reason"]


@pytest.mark.parametrize(
    ("text", "current", "correct"),
    [
        ("Oakes v.\u00a0Bar Association, 1 U.S. 4 (1800).", "Association", "Ass’n"),
        ("No.\u00a021-CV-6425 (FTC).", " (FTC)", ""),
        ("For more, see Hale, 3 U.S. 1.", "see", "*see*"),
    ],
)
def test_a_finding_that_code_cannot_disprove_is_a_warning(text, current, correct):
    result = reviewed(error(current, correct), text=text)
    assert [(entry["found_by"], entry["current"]) for entry in result["warnings"]] == [("model", current)]
    assert (result["dropped"], result["corrected_version"]) == ([], text)


@pytest.mark.parametrize(
    ("rule", "quoted"),
    [
        ("Omit all parties but the first.", None),
        ("Keep it short. A parenthetical opens in lowercase.", "A parenthetical opens in lowercase."),
    ],
)
def test_a_rule_is_quoted_only_if_it_is_on_the_subject(rule, quoted):
    result = review("Hale, 3 U.S. 1 (Holding so).", rules={"bluebook": {"rules": [{"id": "10.2.1", "text": rule}]}})
    assert result["errors"][0]["rule_text_quote"] == quoted


def in_batches(errors_in):
    """A model that answers a batch, or one footnote, with the errors that `errors_in` gives for each text."""

    def model(messages):
        model.prompts.append("\n".join(message["content"] for message in messages))
        last = messages[-1]["content"].rpartition("\n")[2]
        if not last.startswith('{"footnotes"'):
            return written(text := last.removeprefix("Question: "), *errors_in(text))
        notes = json.loads(last)["footnotes"]
        return json.dumps({"reviews": [{"n": note["n"], "errors": errors_in(note["text"])} for note in notes]})

    model.prompts = []
    return model


def test_batches_share_a_prefix_and_cost_a_fraction():
    numbers = {text: number for number, text in ERRORS}
    cost = {}
    for size in (1, 8):
        model = in_batches(lambda text: [error(text, f"{text} So.", bluebook_rule=numbers[text])])
        reviews = review_manuscript([*numbers], model, rules=rulebook(), config={"batch_size": size})
        for result, number in zip(reviews, numbers.values(), strict=True):
            assert f"BB_{number}," in result["file_search_confirmation"][:-1] + ","
            assert not any(entry["reason"].startswith("unknown-id") for entry in result["dropped"])
        cost[size] = sum(map(len, model.prompts))
    assert cost[8] <= cost[1] / 5
    assert len({prompt[:5000] for prompt in model.prompts[:8]}) == 1


def test_each_review_of_a_batch_is_checked_against_its_own_footnote():
    notes = [TEXT, "Doe, 3 U.S. 1 (1800)."]
    first, second = review_manuscript(notes, model := in_batches(lambda text: [YEAR]))
    assert len(model.prompts) == 1 and "1994" in first["corrected_version"]
    assert second["complete"] and second["dropped"][0]["reason"].startswith("span-not-found")


@pytest.mark.parametrize(
    "second",
    [[], [{"n": 2}], [{"n": 2, "errors": [{}]}], [{"n": 2, "errors": []}] * 2, [{"n": [2], "errors": []}], [None]],
)
def test_a_footnote_that_a_batch_leaves_unreviewed_is_asked_about_alone(second):
    model = Scripted(json.dumps({"reviews": [{"n": 1, "errors": []}, *second]}), "Looks fine.")
    reviews = review_manuscript([TEXT, TEXT], model)
    assert ([result["complete"] for result in reviews], len(model.prompts)) == ([True, False], 4)


def test_a_batch_goes_to_the_fallback_with_structured_output(provider):
    reply = json.dumps({"reviews": [{"n": n, "errors": [YEAR]} for n in (1, 2)]})
    provider.says(lambda body: Raw(500, "{}") if body["model"] == "big" else reply)
    reviews = review_manuscript([TEXT, TEXT], "big", fallback="small", base_url=provider.url)
    assert [result["answered_by"] for result in reviews] == ["fallback"] * 2 and len(provider.requests) == 4
    assert provider.requests[-1]["response_format"]["json_schema"]["schema"]["required"] == ["reviews"]


def test_only_table_rows_that_can_apply_are_sent():
    journals = {f"{name} Law Review": f"{name[:5]}. L. Rev." for name in ("Columbia", "Stanford", "Michigan")}
    rules = {"bluebook": {"rules": [{"id": "16", "text": "Abbreviate."}], "tables": {"T13": journals}}}
    review(text := "Hale, *Law*, 9 Columbia L. Rev. 1 (1990).", model := Scripted(written(text)), rules=rules)
    assert [name for name in journals if name in model.prompts[0][-1]["content"]] == ["Columbia Law Review"]


def test_a_model_cannot_bring_back_a_check_that_is_off():
    result = reviewed(error("(Holding", "(holding"), config={"checks": {"parenthetical-capital": {"severity": "off"}}})
    assert result["is_correct"] and result["dropped"][0]["reason"].startswith("check-disabled")


def test_a_house_rule_wins_over_the_bluebook():
    house = error("(9th Cir.)", "(9th Cir. n.d.)", rb_rule="10.12", bluebook_rule=None, confidence=0.3)
    result = reviewed(YEAR, house)
    assert "n.d." in result["corrected_version"] and "1994" not in result["corrected_version"]
    assert "house rule" in result["dropped"][0]["reason"]


def test_three_attempts_then_the_fallback_with_the_same_prompt():
    primary, fallback = Scripted(OSError("key sk-1"), "Looks fine.", None), Scripted(written(TEXT, YEAR))
    result = review(TEXT, model=primary, fallback=fallback)
    assert [call["outcome"] for call in result["attempts"]] == ["unreachable", "unusable", "unusable", "answered"]
    assert (result["answered_by"], result["complete"], len(result["errors"])) == ("fallback", True, 2)
    assert primary.prompts == fallback.prompts * 3
    assert "sk-1" not in json.dumps(result)


def test_a_later_attempt_spares_the_fallback():
    fallback = Scripted()
    assert review(TEXT, Scripted("{", written(TEXT)), fallback=fallback)["answered_by"] == "primary"
    assert fallback.prompts == []


def test_when_both_fail_codes_findings_come_back_incomplete():
    result = review(TEXT, model=Scripted(guardrail.REFUSAL), fallback=Scripted(TimeoutError()))
    assert (result["complete"], result["answered_by"], result["overall_confidence"]) == (False, None, 0)
    assert summary(result) == [("code", 1.0)] and result["notes"].startswith("Incomplete")


def test_the_prompt_holds_the_classification_and_what_code_found():
    review(TEXT, model := Scripted(written(TEXT)))
    prompt = model.prompts[0][-1]["content"]
    assert '"(Holding so)": explanatory' in prompt and '"(“The term is narrow.”)": quotation' in prompt
    assert "- parenthetical-capital:" in prompt and prompt.endswith(TEXT)


def test_relevant_rules_are_retrieved_house_rules_first(tmp_path):
    filler = [{"id": f"20.{n}", "title": "Treaties", "text": "Name each signatory abroad. " * 9} for n in range(300)]
    statutes = {"id": "12", "title": "Laws", "children": [{"id": "N", "title": "Statutes", "text": "Cite the code."}]}
    books = {
        "bluebook": {"rules": [*filler, statutes], "tables": {"T7": {"Circuit": "Cir.", "Probate": "Prob."}}},
        "redbook": {
            "rules": [{"id": "2.1", "title": "Courts", "text": "Always give the year of a decision's parenthetical."}]
        },
    }
    (path := tmp_path / "rules.json").write_text(json.dumps(books).replace('"N"', "12.10"), encoding="utf-16")
    result = review(TEXT, model := Scripted(written(TEXT)), rules=path)
    assert result["file_search_confirmation"] == "Rules in the prompt: RB_2.1, BB_12, BB_12.10, BB_T7."
    assert "Circuit: Cir." in model.prompts[0][-1]["content"] and "Probate" not in model.prompts[0][-1]["content"]


def test_a_models_findings_count_under_a_large_rule_file():
    rules, asked_twice = rulebook(), []
    for number, text in ERRORS:
        model = Scripted(written(text, error(text, f"{text} So.", bluebook_rule=number)))
        result = review(text, model, rules=rules)
        assert (result["dropped"], result["errors"][-1]["bluebook_rule"]) == ([], number)
        prompt = model.prompts[-1][-1]["content"]
        assert f'"BB_{number}"' in prompt and f'"BB_{number.partition(".")[0]}"' in prompt and len(prompt) < 30_000
        asked_twice += [number] * (len(model.prompts) > 1)
    assert asked_twice == []


def test_a_rule_that_is_only_listed_is_shown_when_the_model_names_it():
    text = "Hale v. Brill, 500 U.S. 1 (1991)."
    model = Scripted(written(text, error(text, f"{text} So.", bluebook_rule="19.2")))
    result = review(text, model, rules=rulebook())
    first, second = (prompt[-1]["content"] for prompt in model.prompts)
    assert 'BB_19.2 "Short forms"' in first and '"BB_19.2"' not in first and '"BB_19.2"' in second
    assert (result["dropped"], result["errors"][-1]["bluebook_rule"]) == ([], "19.2")


def test_house_rules_are_found_by_their_words_and_kept_to_the_kind_of_authority():
    text = "[SC]Ann Hale, Notice[/SC] 12 (Second Edition, 1971)."
    result = review(text, Scripted(written(text)), rules=rulebook("redbook", "H{}".format))
    shown = result["file_search_confirmation"].rstrip(".").replace(",", "").split()
    assert {"RB_H15", "RB_H15.4"} <= set(shown) and not {"RB_H10.5", "RB_H16.2"} & set(shown)


def test_parents_in_a_flat_list_are_known_by_their_numbers():
    flat = [{**rule, "children": []} for top in rulebook()["bluebook"]["rules"] for rule in (top, *top["children"])]
    text = "State of Ohio v. Hale, 500 U.S. 1 (1991)."
    result = review(text, Scripted(written(text)), rules={"bluebook": {"rules": flat}})
    assert all(f"BB_{n}," in result["file_search_confirmation"] for n in ("10", "10.2", "10.2.1", "10.2.1(f)"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "not valid JSON"),
        ("[" * 100_000, "nested too deeply"),
        ('{"rules": []}', "holds no rules"),
        ('{"redbook": {"rules": [{"title": "x"}]}}', r"redbook.rules\[0\]: 'id' is a required"),
        ('{"version": 2}', "version"),
    ],
    ids=range(5),
)
def test_bad_rule_files(tmp_path, content, message):
    (path := tmp_path / "rules.json").write_text(content)
    with pytest.raises(guardrail.InputError, match=f"rules.json: .*{message}"):
        review(TEXT, rules=path)


@pytest.mark.parametrize("options", [{"model": 5}, {"model": ""}, {"fallback": str}, {"rules": 5}])
def test_bad_options(options):
    with pytest.raises(guardrail.InputError):
        review(TEXT, **options)


def test_the_default_rule_file_follows_the_schema():
    assert load_rules(os.path.join(os.path.dirname(guardrail.legal.__file__), "data", "rules.json")) == load_rules()


def test_a_named_model_is_asked_for_structured_output_and_the_sdk_does_not_retry(provider):
    provider.says(lambda body: Raw(500, "{}") if body["model"] == "big" else written(TEXT, YEAR))
    result = review(TEXT, "big", fallback="small", base_url=provider.url)
    assert [request["model"] for request in provider.requests] == ["big", "big", "big", "small"]
    assert (result["answered_by"], result["attempts"][-1]["name"]) == ("fallback", "small")
    entry = provider.requests[0]["response_format"]["json_schema"]["schema"]["properties"]["errors"]["items"]
    assert entry["additionalProperties"] is False and entry["required"] == list(entry["properties"])


def test_an_endpoint_without_structured_output(provider):
    provider.says(lambda body: Raw(400, "{}") if "response_format" in body else written(TEXT))
    assert [call["outcome"] for call in review(TEXT, "old", base_url=provider.url)["attempts"]] == ["answered"]


@pytest.mark.live
def test_a_real_model_cannot_undo_what_code_knows():
    result = review(TEXT, os.environ.get("MODEL", "local"), config={"max_tokens": 500, "timeout": 300})
    assert any(call["outcome"] != "unreachable" for call in result["attempts"])
    assert "(holding so)" in result["corrected_version"] and "“The term is narrow.”" in result["corrected_version"]
    assert result["complete"] == (result["answered_by"] is not None)
    assert guardrail.check(json.dumps(result), load_rules(), question=TEXT, profile="review").status == "grounded"
