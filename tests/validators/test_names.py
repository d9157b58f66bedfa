"""Contacts, named sources and legal authorities, against the cited evidence."""

# ruff: noqa: E501

import pytest

import guardrail

CONTACTS = "Write to Help_Desk@ferry.example, or call +44 (0)20 7946 0958 or (415) 555-0132. Fax: 030 9018204."
STUDIES = """Marlow and Lee (2019) counted otters. A 2017 trial by Okoro agreed, as did the World Health Organization in 2020.
See the Harbour Authority's Annual Report. Müller (2015) disagreed. 田中ら(2018)も同様。"""
LAW = """Bell Atlantic Corporation v. Twombly, 550 U.S. 544, 556 (2007). Hart v. Department of Social Services, 86 F.3d 1447
(7th Cir. 1996). National Labor Relations Board v. Keel, 88 F. Supp. 2d 116 (S.D.N.Y. 1999). In re Gault.
42 U.S.C. § 1988(b), 28 U.S.C. §§ 1331-32, Rule 12(b)(6) and the Fair Housing Act apply. R v Jogee [2016] UKSC 8."""
STATUTE = "§ 1404. Change of venue\n(a) A court may transfer a case.\n(b) It may do so on motion."
GERMAN = "Nach § 823 Abs. 1 BGB haftet der Schädiger, so der Bundesgerichtshof."


def errors(claim, evidence, question=""):
    result = guardrail.check(f"{claim} [a].", {"a": evidence, "b": "x@other.example"}, question=question)
    return {finding.rule for finding in result.findings if finding.severity == "error"} - {"unsupported-claim"}


def rows(*groups):
    return [pytest.param(claim, evidence, id=claim) for evidence, claims in groups for claim in claims.split(" / ")]


@pytest.mark.parametrize(
    ("claim", "evidence"),
    rows(
        (CONTACTS, "Mail help_desk@ferry.example / Mail **help\\_desk@ferry.example** / Call 020 7946 0958"),
        (CONTACTS, "Call +44 20 7946 0958 / Call +1 415 555 0132 / Call 415.555.0132 / Call 555-0132"),
        (CONTACTS, "Fax +49 30 9018204 / Set it to `you@example.com` / Clone git@ferry.example:a/b"),
        (STUDIES, "Otters came (Marlow & Lee, 2019) / Okoro et al. (2017) agreed / It is so (WHO, 2020)"),
        (STUDIES, "It is so (Marlow et al., 2019; Okoro, 2017) / It is not (Muller 2015) / It rose (March 2019)"),
        (STUDIES, "It is so (Source: Harbour Authority Annual Report) / It is so (source: the provided documents)"),
        (STUDIES, "Revenue (2019) rose / 同様です(田中ら, 2018) / It is so (Updated 2020)"),
        (LAW, "Under Bell Atl. Corp. v. Twombly it fails / Applying *Twombly*, 550 U.S. at 556, it fails"),
        (LAW, "In Hart v. Dep't of Soc. Servs., 86 F.3d 1447 (7th Cir. 1996), it failed / NLRB v. Keel agrees"),
        (LAW, "The Seventh Circuit decided Hart v. Department of Social Services / The Supreme Court decided it"),
        (LAW, "The Southern District of New York agreed / Section 1988 allows it / So does 28 U.S.C. § 1332"),
        (LAW, "Rule 12(b) applies / The FHA applies / The Fair Housing Act applies / In re Gault agrees"),
        (LAW, "Compare Basic vs. Premium / R v Jogee [2016] UKSC 8 agrees / It is at 88 F.Supp.2d 116"),
        (STATUTE, "Section 1404(a) allows it / So does § 1404(b)"),
        (GERMAN, "Das folgt aus § 823 Abs. 1 BGB / Das sagt der BGH / It is in § 823(1) BGB"),
        ("Article 17 of Regulation (EU) 2016/679 applies.", "Art. 17 of Regulation 2016/679 applies"),
        ("Es gilt die Verordnung (EG) Nr. 261/2004.", "Regulation 261/2004 applies"),
        ("The claims under § 1981 and § 1983 fail.", "The § 1981/1983 claims fail"),
        ("Article 101 and Article 102 apply.", "Articles 101/102 apply"),
        ("第五条规定了期限。", "第5条规定了期限"),
        ("It ran from 1990-1995 and cost 1 234 567 in all.", "It ran 1990-1995 and cost 1 234 567"),
    ),
)
def test_a_real_name_in_another_form(claim, evidence):
    assert errors(claim, evidence) == set()


@pytest.mark.parametrize(
    ("claim", "evidence"),
    rows(
        (CONTACTS, "Mail desk@ferry.example / Mail help_desk@ferry.example.org / Mail x@other.example"),
        (CONTACTS, "Call 020 7946 0132 / Call +33 20 7946 0958 / Call (415) 555-0958 / Call 555-0958"),
        (CONTACTS, "Llame al 912 34 56 78 / 请拨打400-820-8820 / 请写信至sales@ferry.example咨询"),
        (STUDIES, "Otters came (Marlowe, 2019) / Otters came (Marlow & Chen, 2019) / Otters came (Marlow, 2017)"),
        (STUDIES, "Singh et al. (2017) agreed / According to Singh (2017), it is so / It is so (CDC, 2020)"),
        (
            STUDIES,
            "It is so (Source: Harbour Safety Review) / So ist es (Quelle: Hafenbericht) / 同様です(鈴木ら, 2018)",
        ),
        (STUDIES, "Singh et al. agreed / It is so (Okoro, 2017; Singh, 2019) / 确实如此（来源：港口年度报告）"),
        (LAW, "Under Hollister v. Brandt it fails / Under Hart v. Twombly it fails / In re Winship agrees"),
        (LAW, "It is at 86 F.2d 1447 / It is at 550 U.S. 556 / Hart v. Department of Social Services, 550 U.S. 544"),
        (LAW, "It fails under *Brandt*, 550 U.S. at 556 / It is at 88 F. Supp. 2d 116 (E.D.N.Y. 1999)"),
        (LAW, "The Ninth Circuit agreed / It is at 88 F. Supp. 2d 116 (7th Cir. 1999) / R v Jogee [2016] UKHL 8"),
        (LAW, "The Seventh Circuit decided NLRB v. Keel / The California Supreme Court agreed"),
        (LAW, "So says § 1988(a) / So says 28 U.S.C. § 1988 / So says 42 C.F.R. § 1988 / So says § 1996"),
        (LAW, "Rule 12(b)(1) applies / The Fair Lending Act applies / The court so held in Smith vs. Jones"),
        (STATUTE, "So does § 1404(c)"),
        (GERMAN, "Das folgt aus § 823 Abs. 2 BGB / Das folgt aus § 823 StGB / Das sagt das Bundesarbeitsgericht"),
        ("The 42 U.S.C. § 1981/1983 claims fail.", "The 28 U.S.C. § 1981/1983 claims fail"),
        ("Regulation (EC) No 261/2004 applies.", "Regulation 261/2005 applies / Regulation 61/2004 applies"),
        ("第五条规定了期限。", "第六条规定了期限"),
    ),
)
def test_an_invented_or_changed_name(claim, evidence):
    assert "name-not-found" in errors(claim, evidence)


def test_a_name_may_be_in_the_title():
    evidence = [{"id": "a", "title": "Staff Handbook", "text": "Leave carries over."}]
    assert guardrail.check("Leave carries over (Source: Staff Handbook) [a].", evidence).status == "grounded"


def test_the_users_own_name_is_a_warning():
    result = guardrail.check(
        "We will write to jo@home.example [1].", ["We write back."], question="I am jo@home.example"
    )
    assert [(finding.rule, finding.severity) for finding in result.findings] == [("name-not-found", "warning")]


def test_a_wrong_phone_number_is_one_fault():
    assert errors("Call (415) 555-0199", CONTACTS) == {"name-not-found"}
