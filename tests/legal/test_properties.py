# ruff: noqa: E501
import json
import re
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

import guardrail
from guardrail.legal import fix, lint, load_rules, review, review_manuscript

PIECES = """See|see also|*See*|*see *|Cf.|See e.g.,|Compare|with|But see|Id.|id.|*Id*.|*Id.*,|supra|*supra *note 4|note 21|at 515
|at *8|at 1240-1241|at 100–5|Oakes v. Brill|*Oakes v. Brill*|*See Natl. Ass'n v. Acme Corp*|*In re Doe*|Oakes vs. Brill|12 F. 3d 40
|500 US 1, 9-10|(3rd Cir.1994)|(SDNY Jan. 5, 2020)|No. 21-CV-6425 (PKC)|(Holding that it's void)|(Price controls)|(Nelson)|§ 12|§2(a)(1)
|¶ 4|(1) notice|Part I|12:30 PM|the '90s|6'2"|https://example.com/it's|[SC]Yale L. J.[/SC]|99 [SC]Harv. L.Rev.[/SC] 5|**bold**
|the court|plaintiffs'|§ 1331, 1367|at § 5|supra note 1, 3|this...that|a  b|(U.S. 1968)|(D. Md. September 5, 2020)|XX
|*On Notice*, 9 Yale L J 1, 12-15 (1990)|Hale v. Doe, 500 US 1 (Sup. Ct. 1991)|See e.g. Hale, 3 U.S. 1|<u>Id.</u>|28 USC § 1, 2""".replace(
    "\n", ""
).split("|")
JOINTS = [" ", " ", ", ", "; ", ". ", "\n\n"]


def strung(pieces, joints):
    return st.lists(st.tuples(pieces, st.sampled_from(joints)), min_size=1, max_size=8).map(
        lambda pairs: "".join(piece + joint for piece, joint in pairs).strip()
    )


QUOTED = strung(st.sampled_from([piece for piece in PIECES if '"' not in piece]), JOINTS[:-1])
QUOTATIONS = st.builds(str.format, st.sampled_from(["“{}”", '"{}"', "(“{}”)", '(noting "{}")']), QUOTED)
FOOTNOTES = strung(st.sampled_from(PIECES) | st.sampled_from(PIECES) | QUOTATIONS, JOINTS)


def words(text):
    return re.findall(r"[^\W_]+", text)


def with_every_fix(text):
    for finding in reversed(lint(text)):
        if finding.fix is not None:
            text = text[: finding.span[0]] + finding.fix + text[finding.span[1] :]
    return text


@settings(max_examples=500)
@given(FOOTNOTES)
def test_fixing_twice_equals_fixing_once(text):
    assert fix(once := fix(text)) == once
    assert with_every_fix(once := with_every_fix(text)) == once


@settings(max_examples=100)
@given(st.lists(FOOTNOTES, max_size=4), st.sampled_from(["academic", "practitioner"]))
def test_fixing_a_manuscript_twice_equals_fixing_it_once(notes, style):
    def fixed(notes):
        return [review["corrected_version"] for review in review_manuscript(notes, config={"style": style})]

    assert fixed(once := fixed(notes)) == once


@settings(max_examples=300)
@given(strung(st.sampled_from(PIECES), JOINTS), QUOTED, FOOTNOTES, st.sampled_from(["“”", '""']))
def test_quoted_words_never_change(before, quoted, after, marks):
    fixed = with_every_fix(f"{before} ({marks[0]}START {quoted} END{marks[1]}) {after}")
    assert words(fixed.partition("START")[2].partition("END")[0]) == words(quoted)


@settings(max_examples=300)
@given(FOOTNOTES | st.text() | st.text("*_[]SC/\\()\"'“” \n§1Id.v"))
def test_any_text_gives_fixes_that_change_something_and_never_overlap(text):
    findings = lint(text)
    assert all(0 <= finding.span[0] < finding.span[1] <= len(text) for finding in findings)
    fixes = [finding for finding in findings if finding.fix is not None]
    assert all(finding.fix != text[slice(*finding.span)] for finding in fixes)
    assert all(one.span[1] <= other.span[0] for one, other in pairwise(fixes))


@settings(max_examples=200)
@given(FOOTNOTES)
def test_a_review_passes_the_review_profile(text):
    reviewed = review(text)
    assert reviewed["corrected_version"] == fix(text)
    result = guardrail.check(json.dumps(reviewed), load_rules(), question=text, profile="review")
    assert result.status == "grounded", result.explain()
