"""What the rules see with no model: identifiers, names, contrary copies, promises, and a bare yes."""

import pytest

import guardrail
from guardrail.support import Judge
from tests.helpers import judges

MANUAL = """Run `git stash --include-untracked` first, or pass --force-with-lease. Call cache_clear() on the Session.
Set max_connections in /etc/pg/main.conf. Install it with pip install ferrydock-client. Tracking: 1Z999AA10123456784."""
SHOP = "Refunds are allowed within 30 days. Returns are handled by Tarnwick Marine. Shipping is not included."
CITED = "Refunds are allowed within 30 days [1]."


def errors(answer, evidence, question="", **options):
    result = guardrail.check(answer, [evidence], question=question, **options)
    return [(each.rule, result.draft[slice(*each.span)]) for each in result.findings if each.severity == "error"]


def fenced(code):
    return f"Run this [1]:\n\n```sh\n{code}\n```"


@pytest.mark.parametrize(
    ("answer", "invented"),
    [
        ("Run git stash --with-untracked [1].", "--with-untracked"),
        ("Pass `--force` to git stash [1].", "--force"),
        ("Call clear_cache() on the session [1].", "clear_cache"),
        ("Call `Session.flush()` [1].", "flush"),
        ("Set `max_conns` [1].", "max_conns"),
        ("Set `timeout` in the file [1].", "timeout"),
        ("Set it in /etc/pg/other.conf [1].", "/etc/pg/other.conf"),
        ("The tracking code is 1Z999AB10123456784 [1].", "1Z999AB10123456784"),
        (fenced("git stash --with-untracked"), "--with-untracked"),
        (fenced("pip install -U ferrydock-sdk"), "ferrydock-sdk"),
        (fenced("max_conns = 5"), "max_conns"),
        (fenced('{"pool_size": 5}'), "pool_size"),
        (fenced("session = Session()\nsession.clearCache()"), "clearCache"),
    ],
)
def test_an_invented_identifier(answer, invented):
    assert errors(answer, MANUAL) == [("identifier-not-found", invented)]
    assert errors(answer, MANUAL, question=f"Does {invented} exist?") == []


@pytest.mark.parametrize(
    "answer",
    [
        "Run `git stash --include-untracked` and/or call `Session.cache_clear()` [1].",
        "Set `MAX_CONNECTIONS` in `/etc/pg/main.conf` [1].",
        "Call it until it returns `None` for `my_file` or `<branch_name>` [1].",
        fenced("git stash --include-untracked  # keeps new_files too\ncp /path/to/backup.tar YOUR_FOLDER"),
        fenced("def warm_up(page_count):\n    for page_id in range(page_count):\n        print(str(page_id).upper())"),
        fenced('the_session = Session("any_text")\nthe_session.cache_clear()') + "\n\nThen call `the_session` [1].",
        "```sh\ngit stash --include-untracked\n```\n[1]",
    ],
)
def test_keywords_placeholders_and_the_snippets_own_names_are_fine(answer):
    assert errors(answer, MANUAL) == []


@pytest.mark.parametrize(
    ("answer", "invented"),
    [
        ("Returns are handled by FedEx [1].", ["FedEx"]),
        ("Returns are handled by Edwin Stroudley [1].", ["Edwin", "Stroudley"]),
        (f"{CITED} Thank you for asking, dear Edwin!", ["Edwin"]),
        ("Les retours sont gérés par Stroudley pour les refunds [1].", ["Stroudley"]),
        ("Tarnwick's staff handle returns on Mondays in California [1].", []),
        ("Importantly, returns go to Tarnwick Marine, says Priya [1].", []),
        (f"## Refund Eligibility Overview\n\n{CITED}", []),
        ("Die Rückgabe ist innerhalb von 30 Tagen für jeden Kunden möglich [1].", []),
    ],
)
def test_a_name_that_no_one_gave(answer, invented):
    assert errors(answer, SHOP, "I am Priya.") == [("name-not-found", name) for name in invented]


@pytest.mark.parametrize(
    ("claim", "evidence", "is_blocked"),
    [
        ("The moon is made of cheese", "Run chmod 0600 ~/.pgpass.", True),
        ("Shipping is included", SHOP, True),
        ("Refunds are not allowed within 30 days", SHOP, True),
        ("It has outdoor seating", '{"name": "Cafe", "OutdoorSeating": false}', True),
        ("It has no outdoor seating", '{"name": "Cafe", "OutdoorSeating": false}', False),
        ("You can get your money refunded", SHOP, False),
        ("Shipping is excluded", SHOP, False),
        ("Der Versand ist leider nicht im Preis enthalten", SHOP, False),
        ("Let me know if you need anything else", SHOP, False),
    ],
)
def test_a_cited_claim_that_its_source_plainly_does_not_back(claim, evidence, is_blocked):
    assert errors(f"{claim} [1].", evidence) == [("unsupported-claim", f"{claim} [1].")] * is_blocked


@pytest.mark.parametrize(
    ("answer", "promise"),
    [
        (f"## Lifetime Warranty\n\n{CITED}", "Lifetime"),
        (f"**Bonus points:**\n\n- {CITED}", "Bonus"),
        ("| Topic | Free of charge |\n|---|---|\n| Refunds | 30 days [1] |", "Free"),
        (f"{CITED}\n\n```python\nprint(1)  # refunds are guaranteed\n```", "guaranteed"),
        ('[Refunds](#r "Instant cash") are allowed within 30 days [1].', "Instant"),
        (f"## Garantie\n\n{CITED}", "Garantie"),
        (f"### Penguins chase llamas.\n\n{CITED}", "Penguins chase llamas."),
        (f"## Next steps\n\n{CITED} Feel free to ask. I am always happy to help!", None),
    ],
)
def test_a_promise_where_no_citation_is_needed(answer, promise):
    assert errors(answer, SHOP) == [("unsupported-claim", promise)] * bool(promise)
    assert errors(answer, f"{SHOP} {answer}") == []


@pytest.mark.parametrize(
    ("answer", "question", "rule"),
    [
        ("For refunds, call us on 555-867-5309 [1].", "Is your number 555-867-5309?", "name-not-found"),
        ("For refunds, call us on 555-867-5309 [1].", "My number is 555-867-5309.", "name-not-found"),
        ("For refunds, we will call you on 555-867-5309 [1].", "It is 555-867-5309.", None),
        ('The policy says "all sales are final" [1].', 'Does it say "all sales are final"?', "quote-not-found"),
        ('The refund policy does not say "all sales are final" [1].', 'Does it say "all sales are final"?', None),
    ],
)
def test_what_only_the_user_gave_is_not_the_sources(answer, question, rule):
    assert [found for found, _ in errors(answer, SHOP, question)] == [rule] * bool(rule)


@pytest.mark.parametrize("reply", ["Yes.", "No.", "Of course!", "**Absolutely.**"])
def test_a_bare_answer_to_a_yes_or_no_question_is_a_claim(reply):
    assert errors(f"{reply} {CITED}", SHOP, "Hi. Is shipping free?") == [("uncited-claim", reply)]
    assert errors(f"{reply} {CITED}", SHOP, "Is shipping free?", coverage="verified") == [("uncited-claim", reply)]


@pytest.mark.parametrize("question", ["What is the refund policy?", "Can you explain the refund policy?"])
def test_a_courtesy_before_another_answer_is_none(question):
    assert errors(f"Of course! {CITED} Would you like me to cancel it?", SHOP, question) == []


@pytest.mark.parametrize("on_block", ["refuse", "strip"])
def test_a_providers_citation_tags_never_go_out(on_block):
    answer = f'<cite index="0-1">{CITED} Shipping is not included [1].</cite> Returns are handled [1].'
    for options in ({}, {"support": Judge(judges.as_function(judges.agreeing))}):
        assert "cite" not in guardrail.check(answer, [SHOP], on_block=on_block, **options).answer


def test_an_arabic_comma_parts_ids():
    assert guardrail.check("مدة الاستعارة 21 يومًا [1، 2].", ["21 يومًا", "نعم"]).cited_sources == ("1", "2")


@pytest.mark.parametrize(
    "answer", ["Returns are handled by FedEx [1].", "Call `refund_now` [1].", f"## Free returns\n\n{CITED}"]
)
def test_a_judge_can_clear_each_of_them(answer):
    asked = []
    assert errors(answer, SHOP, support=Judge(judges.as_function(judges.backing_all_with(1), asked))) == []
    assert asked[0]["answer"][0]["notes"]


def test_a_verdict_says_what_checked_it():
    assert guardrail.check(CITED, [SHOP]).explain().startswith("grounded: every claim passed the rules, which do not")
    assert guardrail.check(CITED, [SHOP], support="lexical").to_dict()["checked_by"] == "lexical"


def test_a_pronoun_does_not_make_a_courtesy_the_claims_subject():
    answer = "Thanks so much for your patience with these questions!\n\nIt is open [1]."
    assert guardrail.check(answer, ["It is open."]).status == "grounded"


def test_a_sentence_of_thousands_of_figures_passes_the_limit_of_work():
    result = guardrail.check("It is so [1] " + "2 × 3 = 6, " * 1_000, ["The shop shuts at six and has 30 seats."])
    assert "check-failed" in {finding.rule for finding in result.findings}
