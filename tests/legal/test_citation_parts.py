"""Every check is on. A line is `wrong => right`, `doubtful ?? check`, or sound. ~ is a non-breaking space."""

# ruff: noqa: E501

import pytest

from guardrail.legal import fix, lint

ACADEMIC = """
See Congress act once, as in 2008, and you will doubt it.
See Hale v.~Doe, 3 U.S. 1 (1800), and you will find the test.
Compare Ohio in 1990 with any other state.
See Hale v.~Doe, 3 U.S. 1 (1800), *aff’d*, 4 U.S. 2 (1801). => *See* Hale v.~Doe, 3 U.S. 1 (1800), *aff’d*, 4 U.S. 2 (1801).
See cases cited supra note~4. => *See* cases cited *supra* note~4.
See e.g. Hale, 3 U.S. 1. => *See, e.g.*, Hale, 3 U.S. 1.
*See eg.* Hale, 3 U.S. 1. => *See, e.g.*, Hale, 3 U.S. 1.
*See* e.g., Hale, 3 U.S. 1. => *See, e.g.*, Hale, 3 U.S. 1.
E.g. Hale, 3 U.S. 1. => *E.g.*, Hale, 3 U.S. 1.
*But see* Hale, 3 U.S. 1. *Cf.* Doe, 4 U.S. 1. ?? signal
*But see* Hale, 3 U.S. 1. “It is so.” *See* Doe, 4 U.S. 1.
Ann Hale, *The (Non)Enforcement of Codes (Again)*, 9 [SC]Yale L.J.[/SC] 1 (1990).
Ann Hale, Bail Reform (Revisited and Revised), 9 [SC]Yale L.J.[/SC] 1 (1990). ?? typeface
[SC]Ann Hale, Law (Mostly) Explained[/SC] 4 (1990).
Ann Hale, *Natl. Bank vs.~Doe, 1990-1995: § 1, 2 . . .and September~11, 2001*, 9 [SC]Yale L.J.[/SC] 1 (2002). => Ann Hale, *Natl. Bank vs.~Doe, 1990-1995: §~1, 2 . . .and September~11, 2001*, 9 [SC]Yale L.J.[/SC] 1 (2002).
Doe v.~Roe, No.~CV-19-04849-PHX-DLR (D. Ariz. May~7, 2020). => Doe v.~Roe, No.~CV-19-04849-PHX (D. Ariz. May~7, 2020).
Doe v.~Roe, No.~CV-19-04849-QZX (D. Ariz. May~7, 2020). ?? judge-initials
Doe v.~Roe, No.~19-CV-123-FA (Vt. Super. Ct. May~7, 2020).
Doe v.~Roe, 2019 PA Super 12, ¶~9; Doe v.~Roe, 2020 OK CIV APP 3; Doe v.~Roe, 2021 NCCOA 5.
Restoring Freedom, 33 FCC Rcd 311 (2018). => Restoring Freedom, 33 FCC Rcd. 311 (2018).
Ann Hale, *Notice*, 25 [SC]J. Intell. Prop. L.[/SC] 101 (2018); Ann Hale, *Art*, 2 [SC]Art. L. Rev.[/SC] 1 (2018).
Cal. Prop. 8 (2008). => Cal. Prop.~8 (2008).
Hale v.~Doe, 12 F.3d 40, 44, 39 (9th Cir. 1994). ?? pinpoint
Hale v.~Doe, 424 U.S. 319, 96 S. Ct. 893, 899 (1976).
Hale v.~Doe, 12 F.2d 40 (9th Cir. 2004). ?? reporter
Hale v.~Doe, 12 F.3d 40 (9th Cir. 2094). ?? reporter
Hale v.~Doe, 12 Wis. 2d 40 (1901). ?? reporter
Hale v.~Doe, 12 F.5th 40 (9th Cir. 2024). ?? reporter
Hale v.~Doe, 1 F.3d 40 (9th Cir. 1992); Hale v.~Doe, 590 U.S. ___, ___ (2020).
Hale v.~Doe, 12 So. 2d 40, 41 n.2 (1943). ?? court
Hale v.~Doe, 500 U.S. 1 (9th Cir. 1991). ?? court
Hale v.~Doe, 248 N.Y. 339 (N.Y. 1928). ?? court
Hale v.~Doe, 111 S. Ct. 5 (U.S. 1991). => Hale v.~Doe, 111 S. Ct. 5 (1991).
Respublica v.~Doe, 1 U.S. (1 Dall.) 35 (Pa. 1778); Hale v.~Doe, 60 U.S.L.W. 4420 (U.S. May~26, 1992).
Hale v.~Doe, No.~19-1, 2020 WL 123, at 4 (D. Md. May~5, 2020). ?? database-citation
Hale v.~Doe, No.~19-1, 2020 WL 123 (holding so). ?? database-citation
28 U.S.C. §~1331 and 1367. => 28 U.S.C. §§~1331 and 1367.
28 U.S.C. §~1331–1332. => 28 U.S.C. §§~1331–1332.
Compl. ¶~9, 12. => Compl. ¶¶~9, 12.
17 U.S.C. §~101-106 (2018). ?? section-sign
N.C. Gen. Stat. §~143–215. ?? section-sign
N.C. Gen. Stat. §~143-215.
Hale v.~Doe, No.~19-1, WL 1234567 (D. Md. May~5, 2020). ?? database-citation
It said “this . . that.” ?? ellipsis
It said “[t his.” ?? unbalanced-mark
28 U.S.C. §§~1331. ?? section-sign
42 U.S.C. §~2000e–2; U.C.C. §~2–207; Colo. Rev. Stat. §~13–22–217; 26 C.F.R. §~1.61–2 (2020).
Pub. L. No.~88-352, §~703, 78 Stat. 241; 29 C.F.R. §~1604.11(a), (b); [SC]Hale, Torts[/SC] §~3, at 45 (1990).
*Id.*, at §~5. => *Id.* §~5.
It is codified at §~5.
*See supra* note~101–05. => *See supra* notes~101–05.
Hale, *supra* note~4, 1415. ?? cross-reference
*See supra* notes~4. ?? cross-reference
Hale v.~Doe, No.~19-1 (D. Md. Sep.~5, 2020). => Hale v.~Doe, No.~19-1 (D. Md. Sept.~5, 2020).
[SC]Acme[/SC], https://example.com/a (last visited Jun.~5, 2020). => [SC]Acme[/SC], https://example.com/a (last visited June~5, 2020).
The hearing (January~5, 2020) was short. Hale, 3 U.S. 1 (1800) (voiding the order of January~5, 1799).
Ann Hale, *Notice*, 99 Yale L.J. 1 (1990). => Ann Hale, *Notice*, 99 [SC]Yale L.J.[/SC] 1 (1990).
Symposium, 99 Yale L.J. 1 (1990). ?? typeface
Ann Hale, *Notice*, 99 YALE L.J. 1 (1990).
It said “this…that” and “this ... that” and “so,...[then].” => It said “this . . . that” and “this . . . that” and “so, . . . [then].”
It said “this is all.... That too.” ?? ellipsis
It said “this is all. . . That too.” ?? ellipsis
It said “this~.~.~. that. . . . Acme, Inc. . . . is so . . . .”
It is  so.   It is. => It is so. It is.
Hale, 3 U.S. 1 (1800)). ?? unbalanced-mark
It said “a) this (or that.” There are two: a) one; ii) two. It was a 12” pipe.
GATT art.~XX; Title XX; [SC]Hale, Torts[/SC], at xx (1990); Hale, 3 U.S. 1 (citation omitted).
Hale v.~Doe, 3 U.S. 1, xx (1800). ?? placeholder
Contra Costa County did so in 2019. It sued in 2020; e.g., Rwanda followed in 2021. It is no; compare Ohio.
Hale, 3 U.S. 1; Contra Costa Water Dist. v.~Doe, 7 Cal. Rptr. 2d 91 (Ct. App. 1992).
Accord Healthcare, Inc. v.~Doe, 3 U.S. 1 (1800). ?? signal
Accord Hale v.~Doe, 3 U.S. 1 (1800). => *Accord* Hale v.~Doe, 3 U.S. 1 (1800).
Supra Sys., Inc. v.~Doe, 3 U.S. 1 (1800). It sold the Supra, at supra competitive prices.
It is discussed infra in Part~II. => It is discussed *infra* in Part~II.
Ng v.~Co, 3 U.S. 1 (1800); Dev v.~Ry, 4 U.S. 1 (1801); Salomon v.~A Salomon & Co Ltd [1897] AC 22 (HL).
*Hale v.~Doe*, 3 U.S. 1 (1800) (per curiam), overruled that line.
*Hale v.~Doe*, 3 U.S. 1, 4 (1800), and *Roe v.~Doe*, 4 U.S. 1 (1801), are to the contrary.
The best are *Hale v.~Doe*, 3 U.S. 1 (1800); *Roe v.~Doe*, 4 U.S. 1 (1801); and others.
The court erred by citing *Hale v.~Doe*, 3 U.S. 1 (1800).
It is so, *see* *Hale v.~Doe*, 3 U.S. 1 (1800), but rarely. => It is so, *see* Hale v.~Doe, 3 U.S. 1 (1800), but rarely.
Hale, 3 U.S. 1 (Fish and Wildlife Service must consult). ?? parenthetical-capital
Hale, 3 U.S. 1 (Administrator may waive it). ?? parenthetical-capital
It ran in two waves (Spring 2019 and Fall 2020), on the interval [0, 1), for 1, ..., n.
Doe v.~Roe, No.~19-cv-1234-HC (E.D. Cal. May~7, 2020).
Doe v.~Roe, No.~05-19-00123-CV, 2020 WL 12, at *2 (Tex. App.—Dallas Mar.~3, 2020, no pet.).
Doe v.~Roe, No.~19-1, 2020 WL 12, *2 (D. Md. Mar.~3, 2020). ?? database-citation
Regina v.~Hill, 5 Cox 233, 235 (Crim. Cas. 1851); *Matter of* A-B-, 27 I. & N. Dec. 316 (A.G. 2018).
Hale v.~Doe, 818 Q.2d 1006 (Utah 1991). ?? reporter
Ann Hale, *Rents*, 2019 U. Ill. L. Rev. 101. => Ann Hale, *Rents*, 2019 [SC]U. Ill. L. Rev.[/SC] 101.
Ga. Code Ann. §~44-7-50, -52 (2020). => Ga. Code Ann. §§~44-7-50, -52 (2020).
166 Cong. Rec. S2063 (daily ed. March~25, 2020). => 166 Cong. Rec. S2063 (daily ed. Mar.~25, 2020).
It said “this . . . . . that.” ?? ellipsis
Hale v.~Doe, 12 F.3d 40, 44. ?? court
Hale v.~Doe, 12 F.3d 40 (9th Cir.), *cert. denied*, 514 U.S. 1 (1995); Roe v.~Doe, 2014-NMSC-017, ¶~5, 327 P.3d 1076.
Hale v.~Doe, 12 Cal. App. 4th 40 (Cal. Ct. App. 1993). ?? court
Hale v.~Doe, No.~19-1, 2020 Westlaw 12 (D. Md. May~5, 2020). ?? database-citation
*Hale*, 2020 WL 12, at 6. ?? database-citation
37 C.F.R. §~42.100-42.123 (2023). ?? section-sign
[SC]Hale, Torts[/SC] §~13.03[A], 13.04 (1990). => [SC]Hale, Torts[/SC] §§~13.03[A], 13.04 (1990).
Ann Hale, *Rents*, N.Y. Times, Mar.~3, 2013, at B1. ?? typeface
Ann Hale, *Rents*, 12 Yale L.J. (forthcoming 2025). ?? typeface
Press Release, Acme, It Is So (June.~21, 2022). => Press Release, Acme, It Is So (June~21, 2022).
It said “this . . . . that.” ?? ellipsis
*See* [source on prizes]. ?? placeholder
Hale, *supra* note~4, at 6xx. ?? placeholder
Act of May~3, 2019, ch. 5, 2019 Tex. Gen. Laws 123 (2019); 2019 Minn. Sess. Law Serv. 12 (2019).
*Compare* §~4(b) (Requiring “pay”) *with* §~5. => *Compare* §~4(b) (requiring “pay”) *with* §~5.
Roughly XX% default. ?? placeholder
Most do. [Author: please add a source.] ?? placeholder
*See infra* note [ ]. ?? placeholder
*See supra* note~Error! Bookmark not defined. ?? placeholder
"""
PRACTITIONER = """
*See* *Hale v.~Doe*, 3 U.S. 1 (1800); <u>see also</u> <u>Doe v.~Roe</u>, 4 U.S. 1 (1801); <u>id.</u> at 2.
Ann Hale, *Notice*, 99 [SC]Yale L.J.[/SC] 1 (1990). => Ann Hale, *Notice*, 99 Yale L.J. 1 (1990).
Hale v.~Doe, 3 U.S. 1 (1800). ?? typeface
"""


@pytest.mark.parametrize(
    ("style", "line"),
    [
        (style, line)
        for style, lines in (("academic", ACADEMIC), ("practitioner", PRACTITIONER))
        for line in lines.strip().splitlines()
    ],
)
def test_only_what_is_certain_is_fixed(style, line):
    line, _, check = line.replace("~", "\u00a0").partition(" ?? ")
    text, _, right = line.partition(" => ")
    assert fix(text, config={"style": style}) == (right or text)
    left = lint(right or text, config={"style": style})
    assert [(finding.rule, finding.severity) for finding in left] == [(check, "warning")] * bool(check)


def test_underlining_is_not_italics_in_a_law_review():
    assert fix("<u>Id.</u> at 4.") == "<u>*Id.*</u> at 4."
