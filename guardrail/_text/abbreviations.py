"""Whether a full stop after a word ends the sentence. English, German, French and Spanish, and legal citations."""

from __future__ import annotations

from guardrail._text.grammar import has_finite_verb, is_verb, words_of
from guardrail._text.patterns import pattern, word_set

STARTERS = word_set("""
    A An The This That These Those It Its He She They We You I His Her Their Our Your My There Here In On At For From
    By With Without As If When While After Before Although Though Because Since However But And Or Yet So Thus
    Therefore Also Additionally Furthermore Moreover Nevertheless Meanwhile Instead Otherwise Finally Then Today Some
    Many Most All Each Every Both Any No Not None Nobody Nothing Everyone Everything Such Other Another What Which Who
    Why How Where Is Are Was Were Do Does Did Can To Under During Despite According Accordingly See Please Only One
    Once Unlike Several Later Still Even Indeed Similarly Consequently Hence Overall Id
    Der Die Das Er Sie Es Wir Ein Eine Dies Diese Dieser Im Außerdem Le La Les Il Elle Ils Elles Nous Vous Un Une Ce
    Cette Ces El Los Las Una Este Esta Además
""")
_NEVER_FINAL = word_set("e.g i.e eg ie v vs cf viz z.b d.h bzw vgl p.ej ej mr mrs mme mlle messrs sra srta rel")
_TITLES = word_set("""
    Dr Dra Drs Ms Prof Profa St Ste Sta Mt Ft Gen Col Lt Sgt Capt Cmdr Maj Adm Rev Hon Sen Rep Gov Pres Fr Hr Sr Mx
    Msgr Pr MM Dipl Ing Lic Dña Ud Uds Av Avda Wm Chas Thos
""")
_BEFORE_NUMBER = word_set("""
    no nos nr n núm art arts sec secs sect fig figs tab eq ch chap cap vol vols p pp pg para paras par pt cl ref ver
    rev op ex exh app ann rs re approx ca c est ext tel min max jan feb mar apr jun jul aug sep sept oct nov dec okt
    dez janv févr avr juil déc ene abr ago dic mon tue tues wed thu thur thurs fri sat sun abs kap pág págs env ed
    stat reg apt suite rm bd ziff rn subd amend id ibid
""")
_ABBREVIATIONS = word_set("""
    al etc approx incl excl dept govt misc esp resp vol vols pp fig figs eds ed edn ibid id seq supp cir cert jr sr
    inc ltd corp co bros univ assn ave blvd rd hwy sq oz lb lbs ft yr yrs hr hrs mo wk pkg qty tbsp tsp spp sp var
    avg jan feb apr aug sep sept oct nov dec ca usw ggf evtl inkl zzgl exkl bspw sog str mio mrd tsd nr abs gem bzgl
    allg geb env av apr boul hab éd chap aprox pág págs núm dpto cía admón tel ph.d
""")
# These are abbreviations only with a capital, as in "Mass. App. Ct."
_CAPITALISED = word_set("""
    Ala Ariz Ark Cal Calif Colo Conn Del Fla Ga Ill Ind Kan Ky La Md Mass Me Mich Minn Miss Mo Mont Neb Nev Okla Ore
    Or Pa Tenn Tex Va Vt Wash Wis Wyo Fed App Ct Civ Crim Proc Evid Stat Ann Reg Regs Const Cong Sess Pub Doc Dist Div
    Sup Super Comm Ins Mfg Sav Nat Natl Intl Int Am Amer Assoc Soc Sci Tech Sys Servs Serv Prods Indus Enters Elec
    Educ Bd Sch Hosp Med Mut Fin Grp Pac Atl Ry Transp Auth Admin Mgmt Pharm Bankr Envtl Amend Art Sec Ch Op Br Pet
    Compl Def Defs Pl Pls Mot Mem Decl Aff Tr Ex Rec Res Rul Treas Exec Wall Wheat How Cranch Cas Eng Cum Cl Pt No Nos
    Cnty Cty Twp Litig Entm Comput Chem Phys Biol Psych Econ Hist Mar Jun Jul Rs Harv Stan Colum Chi Geo So Com Bus
""")
_LETTER_NAMES = word_set("""
    vitamin plan option type class grade appendix annex exhibit schedule group section part tier level zone gate
    building block hepatitis model series size figure table terminal war phase category room row lot is was in
""")
_AFTER_TIME = word_set("""
    Monday Tuesday Wednesday Thursday Friday Saturday Sunday Eastern Central Pacific Mountain EST EDT ET CST CDT CT
    PST PDT PT MST GMT UTC CET CEST BST IST
""")
_INSTITUTIONS = word_set("""
    Army Navy Senate Congress Government Constitution Treasury Embassy Census Code President Court Department Military
    Marines Mint Capitol Open Parliament Commission Council Bank
""")
_GERMAN_BEFORE_ORDINAL = word_set("am im vom zum zur beim der die das dem den des ab bis ihr sein jeden seit")
_GERMAN_MONTHS = word_set("Januar Februar März Mai Juni Juli Oktober Dezember Jahrhundert Jahrhunderts")
_DOTTED = pattern(r"(?:[^\W\d_]{1,2}\.)+[^\W\d_]{1,2}|(?:[A-Z][a-z]{0,4}\.)+[A-Z][a-z]{0,4}")
_VOWEL = pattern(r"(?i)[aeiouy]|[^\x00-\x7f]")
_OPENING = "([{\"'“‘«*_¿¡"


def needs_following_words(word: str) -> bool:
    """Whether `ends_sentence` could say no before a capital."""
    return not (word.isalpha() and len(word) > 6) or word.lower() in _ABBREVIATIONS


def ends_sentence(before: str, following: list[str]) -> bool:
    """`before` is the sentence's tail up to the stop, and `following` the next two words on the line."""
    *earlier, word = before.split() or [""]
    word = word.lstrip(_OPENING).rpartition("—")[2].rpartition("(")[2]
    previous = earlier[-1].lstrip(_OPENING) if earlier else ""
    first = following[0].lstrip(_OPENING) if following else ""
    name = first.rstrip(",;:*_").partition("'")[0].partition("’")[0]
    lower = word.lower()
    if lower in _NEVER_FINAL and (word != "V" or name not in STARTERS):
        return False
    if word.isdecimal():
        is_german_ordinal = len(word) <= 3 and (
            name in _GERMAN_MONTHS or (previous.lower() in _GERMAN_BEFORE_ORDINAL and name not in STARTERS)
        )
        is_numbering = len(word) <= 2 and previous.endswith((":", ";"))
        return not (is_german_ordinal or is_numbering or (len(word) <= 2 and first[:1].islower()))
    is_initial = len(word) == 1 and word.isalpha() and word.lower() != word.upper()
    is_dotted = "." in word and _DOTTED.fullmatch(word) is not None
    is_known = is_initial or is_dotted or lower in _ABBREVIATIONS or word in _TITLES or word in _CAPITALISED
    if first[:1].isdigit() or first[:1] in "§¶$€£#&":
        return not (is_known or lower in _BEFORE_NUMBER)
    if first[:1].islower() and name.islower():
        return not (is_known or lower in _BEFORE_NUMBER or (word.isalpha() and not _VOWEL.search(word)))
    if not is_known:
        return not (
            lower in _BEFORE_NUMBER and name.rstrip(".") and set(name.rstrip(".")) <= set("IVXL") and name != "I"
        )
    if name in STARTERS:
        return not (word in _TITLES and word != "St") and not (
            name in ("La", "Le", "El", "Los", "Las") and word.istitle()
        )
    if following and following[0].startswith("("):
        return False
    if lower in ("a.m", "p.m"):
        return name not in _AFTER_TIME
    if lower in ("etc", "usw") or (is_initial and previous.lower() in _LETTER_NAMES and not first.endswith(".")):
        return previous not in ("is", "was", "in") or _opens_clause(before, name, following)
    if word in _TITLES or (is_initial and not previous.replace(",", "").isdecimal()):
        return False
    return _opens_clause(before, name, following)


def _opens_clause(before: str, name: str, following: list[str]) -> bool:
    """After "… is based in the U.S.", the words "Parking is" start a sentence; "Senate is" do not."""
    if len(following) < 2 or not is_verb(following[1]) or name in _INSTITUTIONS or not name.isalpha():
        return False
    clause = words_of(before.rpartition(",")[2])
    return has_finite_verb(clause) and not {"that", "and", "but", "when", "said", "if"} & set(clause[-4:])
