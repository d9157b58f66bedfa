import pytest

from guardrail.legal import fix, lint

CITE = "Oakes, 12 F.3d at 44 {}."


def verdict(text):
    return [finding.severity for finding in lint(text) if finding.rule == "parenthetical-capital"]


@pytest.mark.parametrize(
    "parenthetical",
    """(Holding that it applies)|(Discussing Hale)|(Quoting Henry J. Friendly)|(Citing Hale v. Doe)|(Applying Title VII)
    |(Party may not waive it)|(The court declined)|(A person may sue)|(Under Ohio law, it lapses)|(Same)|(En banc)
    |(Per curiam)|(Emphasis added)|(Statement of Sen. Doe)|(Opinion of Doe, J.)|(Repealed 1990)|(Forthcoming 2030)
    |(Warrantless search upheld)|(Laches bars the claim)|(Non-final order)|(Plaintiff's claim failed)|(Burglary)
    |(Last visited Jan. 5, 2020)|(See also Hale)|(Holding that “The Act” applies)|(*Quoting* Hale)|( Noting so)
    |(Holding that it applies.)|(Valid EPA rule upheld)|(Judge may not comment)|(No duty to warn)
    |(On file with author)|(Codified at 47 U.S.C. § 227)""".replace("\n    ", "").split("|"),
)
def test_explanatory(parenthetical):
    text = CITE.format(parenthetical)
    letter = next(index for index in range(text.index("("), len(text)) if text[index].isalpha())
    [finding] = [finding for finding in lint(text) if finding.rule == "parenthetical-capital"]
    assert (finding.severity, finding.span[0], finding.reference) == ("error", letter, "10.2.1")
    assert finding.fix == text[letter].lower() + text[letter + 1 : finding.span[1]]


@pytest.mark.parametrize(
    "parenthetical",
    """(“The term is narrow.”)|("The term is narrow.")|(‘The term’)|(“[T]he term is narrow.” (emphasis added))
    |(“The term is narrow.” The court stopped)|(citing Hale (“The term (As defined) is narrow.”))|(*“The term”*)
    |(“ ‘The term’ ”)|(. . . “The term”)|([T]he term)|(Nelson)|(Smith said “no”)|(Marlow argues otherwise)
    |(EPA may regulate)|(FDA’s view)|(McConnell, Origins)|(U.S. citizens may sue)|(Congress meant otherwise)
    |(California law)|(New York law)|(Fourth Amendment)|(Rule 9(b) not met)|(Title VII claim)|(Section 1983 claim)
    |(Department of Labor rule)|(Sen. Doe objecting)|(J. Madison)|(O’Connor’s view)|(*Chevron* applies)|(*In re* Doe)
    |(Justice Scalia dissenting)|(Breyer, J., concurring)|(Black and Douglas, JJ., dissenting)|(Hand, J.)
    |(ROBERTS, C. J., dissenting)|(Manning, J., concurring)|(9th Cir. 1994)|(S.D.N.Y. Jan. 5, 2020)|(West 2004)
    |(Mark Page & Ann Hall eds., 1999)|(Proposed Official Draft 1962)|(Spring 2004)|(B)|(IV)|(Second)|(RICO)
    |(Wyoming statute)|(Boeing conceded it)|(Fair Labor Standards Act claim)|(The Federalist Papers)
    |(holding so)""".replace("\n    ", "").split("|"),
)
def test_keeps_its_capital(parenthetical):
    assert verdict(CITE.format(parenthetical)) == []


@pytest.mark.parametrize("parenthetical", ["(Price controls upheld)", "(Court may not act)", "(Sentencing Guidelines)"])
def test_doubtful_ones_are_warnings_and_are_not_fixed(parenthetical):
    text = CITE.format(parenthetical)
    assert (verdict(text), fix(text)) == (["warning"], text)


def test_the_rest_of_the_text_can_show_a_name():
    assert verdict("Hale, 3 U.S. 1 (Steamer waived it).") == ["error"]
    assert verdict("Steamer v. Hale, 3 U.S. 1 (Steamer waived it).") == []


def test_part_of_a_name():
    assert verdict("Acme (Holdings) Ltd. v. Hale (Overseas) Corp., 3 U.S. 1.") == []


def test_a_whole_sentence_in_brackets_keeps_its_capital():
    assert verdict("The rule is old. (This is disputed.) It stands.") == []


def test_nested_in_another_but_not_in_a_quotation():
    assert verdict("Doe (Citing Hale (Noting so)) (“It (Noting so) stands.”).") == ["error", "error"]
