"""Quantities: units, periods and signs; tables; conversions and sums; the user's numbers; other subjects' numbers."""

# ruff: noqa: E501

import pytest

import guardrail
from guardrail.text.quantities.checker import proofs_for


def check(claim, evidence, question=""):
    return guardrail.check(f"{claim} [a].", {"a": evidence}, question=question)


def is_blocked(claim, evidence, question=""):
    rules = {finding.rule for finding in check(claim, evidence, question).findings if finding.severity == "error"}
    assert rules <= {"number-not-found"}
    return bool(rules)


def table(text):
    """Each paragraph is evidence, perhaps a question after "?", and claims that pass ("+") or are blocked ("-")."""
    for paragraph in text.strip().split("\n\n"):
        evidence, *lines = paragraph.split("\n")
        question = lines.pop(0)[2:] if lines[0][0] == "?" else ""
        for line in lines:
            for claim in line[2:].split(" / "):
                yield pytest.param(claim, evidence.replace("¶", "\n"), question, line[0] == "-", id=claim)


UNITS = """
Take 25 mg once a day, for 2 weeks.
+ Take 25 milligrams / Take 0.025 g daily / Take it for 14 days / Take it for a fortnight / Take 25mg a day
- Take 25 g / Take 25 mcg / Take 25 ml / Take 25 mg once a week / Take it twice a day / Take it for 2 months
- Take it for two days / Take 25 mg per hour / Take it for a month / The dose is $25\\text{ g}$

The plan costs $10 a month, and calls cost 50 cents per minute.
+ It costs 10 dollars monthly / It costs USD 10/month / Calls cost $0.50 a minute / It costs $120 a year
- It costs $10 a year / It costs €10 a month / It costs $10 annually / The annual fee is $10 / It costs $10 million
- Calls cost $50 per minute / Calls cost 50 cents per hour / It costs $100 a year / It costs 10% a month

The monthly fee is CAD 30.
+ It is $30 per month / It is C$30
- It is $30 per week / It is US$30 / It is 30 euros

The warranty lasts a year. Replies take 5 days. Refunds take 10 business days.
+ The warranty lasts 12 months / The warranty lasts 365 days / Refunds take 10 working days
- The warranty lasts a month / Replies take 5 business days / Refunds take 10 calendar days / Refunds take 2 weeks

The tour takes 90 minutes, covers 5 km and climbs 300 m, at 20 °C.
+ It takes an hour and a half / It takes 1.5 hours / It takes 1 hour 30 minutes / It covers 5,000 metres
+ It covers 3.1 miles / It covers about 3 miles / It is at 68 °F / It takes one and a half hours
- It takes 2 hours / It takes 1 hour 20 minutes / It covers 5 miles / It climbs 300 feet / It is at 20 °F / It is at -20 °C

Rates rose by 2 percentage points. A third of members left, and 48% voted.
+ Rates rose 200 basis points / 33% left / One-third left / Nearly half voted / 1/3 left
- Rates rose by 2% / A quarter of members left / Two-thirds left / More than half voted / 2/3 left

The shop opens at 9 am and closes at 6 pm. It opened on 4 March 2019.
+ It closes at 18:00 / It opened on March 4th, 2019 / It opened in 2019 / It opened on 4/3/2019
- It closes at 6 am / It opened on 4 May 2019 / It closes after 6 days

Storage is 2 TB at 100 Mbps, with 600 requests per minute.
+ Storage is 2,000 GB / Storage is 2048 GB / It allows 10 requests per second
- Storage is 2 GB / It runs at 100 Gbps / It allows 600 requests per hour

See pages 886 and 887 of ticket ABC-9, at commit 4f9a7c1e, line 7.
+ See 886–87 / See ticket 9 / It is at commit 4f9a7c1
- See 886–89 / The value of retries is 9 / The value of retries is 7 / There are 4 retries / It is at commit 4f9a7c2

Die Gebühr beträgt 1.200 € pro Jahr und ist in zwei Wochen fällig.
+ Es sind 1200 Euro jährlich / Es sind 100 € im Monat / Sie ist in vierzehn Tagen fällig / It is due in 14 days
- Es sind 1.200 € pro Monat / Es sind 1.200 Franken / Sie ist in zwei Monaten fällig / Sie ist in drei Wochen fällig

Le délai est de quatre-vingt-dix jours et la moitié est remboursée.
+ Le délai est de 90 jours / On rembourse 50 % du prix
- Le délai est de 90 mois / Le délai est de soixante jours / On rembourse les deux tiers du prix

La cuota es de 15 € al mes durante dos años.
+ Son 15 euros mensuales / Dura 24 meses / A taxa é de 15 € por mês / Costa 15 € al mese / Het kost 15 € per maand
- Son 15 € al año / Dura once años de plazo / A taxa é de 15 € por dia / Costa 15 € all'anno / Het duurt twee weken

退货期限为三十天，每月费用为100元，手续费为百分之五。
+ 退货期限为30天 / 费用为每月100元 / 手续费为5%
- 退货期限为30个月 / 退货期限为六十天 / 费用为每年100元 / 费用为100美元 / 手续费为百分之十

料金は月額1万2000円で、保証は2年間です。
+ 料金は月額12,000円です / 保証は24か月です
- 料金は年額12,000円です / 保証は2か月です / 料金は12,000ドルです

The plan costs $20 a month after the trial. The salary is £3,000 per month.
+ It is $20 per month / It is $240 a year after the trial / The salary is £36,000 a year before tax / It is $20 a month from then on
- It is $20 a year after the trial / The salary is £3,000 a week before tax / It is $20 a week from then on

We paid $50 seven days before the trip, and $80 twelve months ago.
+ We paid $50 a week before the trip / We paid $80 a year ago

Store it below 25 °C. Nights fall to 8 degrees below zero. Margins stayed under 4%.
+ Keep it under 25 °C / Nights fall to -8 degrees
- Store it below -25 °C / Margins stayed at -4%

Unemployment dropped to 3.9%. Exports dropped 2.1%. The freezer must stay below 0 °F and the fridge below 40 °F.
+ Exports changed by -2.1% / Unemployment is 3.9% / Keep the fridge under 40 °F
- Unemployment changed by -3.9% / Keep the fridge below -40 °F

Der Umsatz sank auf 12 Millionen Euro. Die Marge fiel um 3 %.
+ Die Marge änderte sich um -3 % / Der Umsatz lag bei 12 Mio. Euro
- Der Umsatz lag bei -12 Millionen Euro

Hale v. Pruitt, 731 F.3d 402, 409–11 (6th Cir. 2013). See also pages 20–24.
+ See 731 F.3d at 410 / See 731 F.3d at 411 / It is on page 22
- See 731 F.3d at 415 / It is on page 27 / It took 22 days

Ortiz v. Lane, 88 F.4th 1021, 1030–34 (9th Cir. 2023). The talks ran 2015–2019, with 10–20 delegates.
+ See Ortiz, 88 F.4th at 1032 / Id. at 1033
- See Ortiz, 88 F.4th at 1039 / Id. at 2017 / Id. at 15 / There were 1032 delegates
"""

TABLES = """
(in thousands of dollars, except per-share amounts)¶¶| Item | 2024 | 2023 |¶|---|---|---|¶| Sales | 48,200 | 41,000 |¶| Net income | (1,500) | 900 |¶| Earnings per share | 1.35 | 1.10 |¶| Employees | 1,240 | 1,100 |
+ Sales were $48.2 million in 2024 / Sales were $48,200 thousand / Sales were $48,200 (in thousands)
+ Earnings per share were $1.35 / It has 1,240 employees / Sales rose by $48.2 million − $41 million = $7.2 million
+ The net loss was $1.5 million / Sales were about $48 million
- Sales were $48,200 / Sales were €48.2 million / Earnings per share were $1,350 / Sales were $41 million in 2024
- Sales rose by $8.2 million / Sales grew 19.6% / Net income was $48.2 million

| Plan | Price per month | Bag (kg) |¶|---|---|---|¶| Basic | $9 | 15 |¶| Plus | $18 | 23 |
+ Plus costs $18 a month / Basic allows 15 kg / Basic is $9 and Plus is $18 / Plus costs $9 more than Basic
- Plus costs $18 a year / Basic allows 15 lb / Plus costs $9 / Basic is $18 and Plus is $9 / Basic allows 23 kg

<table><tr><th>Part</th><th>Mass (g)</th></tr><tr><td>Bolt</td><td>12</td></tr><tr><td>Nut</td><td>4</td></tr></table>
+ A bolt weighs 12 grams
- A bolt weighs 12 kg / A bolt weighs 4 g

The fee is €55 on domestic routes and €80 on international routes.
+ The domestic fee is €55 / International routes cost €80 / The fee is €80 abroad / It is €55 or €80, by route
- The domestic fee is €80 / International routes cost €55

Mixers are covered for 2 years. Grinders are covered for 3 years.
+ Grinders are covered for 3 years / Both are covered for at least 2 years
- Grinders are covered for 2 years

Premium tickets are answered within 4 hours, and standard tickets within 3 days.
+ Premium tickets are answered within 4 hours / Standard tickets take 3 days / You get an answer within 4 hours or 3 days, by plan
- Premium tickets are answered within 3 days

Laptops have a warranty of 2 years. Batteries have a warranty of 6 months.
+ Laptops are covered for 2 years / Batteries are covered for six months
- Batteries have a warranty of 2 years / Laptops have a warranty of 6 months

The flight takes 2 hours. Boarding starts 40 minutes before the flight, and the lounge opens 3 hours before the flight.
+ The flight is 2 hours long / Be at boarding 40 minutes ahead / The lounge opens 3 hours early / After boarding, the flight takes 2 hours
- The lounge opens 40 minutes before the flight

Free accounts can upload files of 500 MB. Team accounts can upload files of 5 GB.
+ On a team account the limit is 5 GB / Free accounts are limited to 0.5 GB
- Free accounts can upload files of 5 GB / Team accounts can upload files of 500 MB
"""

SUMS = """
A seat costs $15 per month. Setup costs $40. Students get 20% off.
? We need 7 seats. What will we pay?
+ 7 × $15 = $105 / That is $105 a month (7 × $15) / The first month is 7 x $15 + $40 = $145 / $15 a month × 12 = $180 / It is $15 per month for 7 seats, or $105
+ Students pay (7 × $15) − 20% = $84 / It is 7 × $15 + $40 = $105 + $40 = $145 / **$105** = 7 seats × $15 / 20% of $40 = $8 / $40 ÷ $15 = 2.7
- That is $105 a month / The first month is $145 in total / Students pay $84 / 7 × $15 = $145 / 7 × $15 = €105 / 8 × $15 = $120 / 7 × $15 = $40
- 7 × ($15 + $40) = $145 / $15 + 12 = $27 / Setup costs 7 × $15 = $105 / $15 + 7 days = $22

Returns are allowed within 30 days. Exchanges are allowed within 60 days.
? I bought it on 5 March, 12 days ago.
+ You have 30 − 12 = 18 days left / You have 18 days left (30 days − 12 days)
- You have 18 days left / Return it by 4 April / You have 30 − 12 = 20 days left / Returns are allowed within 90 days

Of the 400 patients, 18 patients dropped out. The price went from $80 to $100.
+ 18 ÷ 400 = 4.5% dropped out / The price rose by ($100 − $80) ÷ $80 = 25% / The price rose by ($100 − $80) ÷ $80 × 100 = 25%
- 4.5% dropped out / The price rose by 25% / The price rose by $20 / The price rose by $100 − $80 = 20 days

Take 500 mg per dose. Orders of $50 or more ship free. Otherwise shipping is $5.
? I have 2 children. What is the dose?
- Take 1000 mg per dose / Take 2 × 500 mg = 1000 mg per dose / Orders of $45 or more ship free

Check-in closes 45 minutes before departure.
? My flight is at 14:30.
- Check in by 13:45 / Check in by 13:30

| Site | Beds | Budget |¶|---|---|---|¶| Ash | 120 | $4,100 |¶| Elm | 85 | $2,900 |¶| Oak | 47 | $1,350 |¶| Yew | 31 | $900 |
+ There are 283 beds in total / The total budget is $9,250 / Ash and Elm have 120 + 85 = 205 beds together
- There are 293 beds in total / The total budget is $9,520 / Ash and Elm have 205 beds together / Ash has 283 beds

| Team | Open bugs | Closed bugs |¶|---|---|---|¶| Core | 17 | 140 |¶| Web | 26 | 95 |¶| Mobile | 38 | 61 |
+ There are 81 open bugs in total / A total of 296 bugs were closed
- There are 91 open bugs in total / A total of 269 bugs were closed / There are 81 teams

The glaze grew by 0.00042 mm. The fund holds 30,000,000원, and the library 3,000,000 books.
+ It grew by $4.2 \\times 10^{-4}$ mm / It grew by 4.2 × 10⁻⁴ mm / It grew by 4.2e-4 mm / 3,000만 원입니다 / 3천만원입니다 / فيها 3 ملايين كتاب
- It grew by $4.2 \\times 10^{-5}$ mm / It grew by 4.2 × 10^4 mm / 3,000억 원입니다 / فيها 3 آلاف كتاب

{"inspection": "2027-03-10", "renews_at": 1798761600}
+ It is on Wednesday, 10 March 2027 / It is on Wed, March 10 / It renews on January 1, 2027 / Sie ist am Mittwoch, den 10. März 2027
- It is on Tuesday, 10 March 2027 / It is on March 10 (Friday) / It renews on January 2, 2027 / Sie ist am Montag, den 10. März 2027

The tuba workshop seats 20 people. Aa. Bb. Cc. Dd. Ee. Ff. Gg. Hh. Ii. Jj. The rug workshop seats 9 people. A mop is lent for 12 days.
? We are 7 people.
+ There is room for 20 people at the tuba workshop / Your 7 people fit in the tuba workshop
- There is room for 9 people at the tuba workshop / The tuba workshop seats 12 people / The tuba workshop seats 7 people
"""
OWNERS = """
Claims over $500 need a manager's approval.
? I spent $320 on a hotel.
+ Your $320 claim needs no approval / At $320, you are under the $500 limit / Your claim is under $500
- Claims over $320 need approval / Claims under $320 need no approval

Late deliveries may earn a credit.
? Do I get a $50 credit?
+ The policy names no $50 credit / The $50 you mentioned is at our discretion
- You get a $50 credit / You are entitled to $50

Late deliveries may earn a credit.
? I paid $50 and it is 3 days late.
+ Your $50 order may earn a credit / At 3 days late, it may earn a credit
- You get a $50 credit / Credits are paid within 3 days

Bags may weigh 23 kg.
? Can I bring a 25 kg bag?
+ A 25 kg bag is over the 23 kg limit / You cannot bring a 25 kg bag
- Yes, you can bring a 25 kg bag / Bags may weigh up to 25 kg

Die Garantie gilt zwei Jahre.
? Ich habe gehört, dass die Garantie 5 Jahre gilt.
+ Es sind zwei Jahre, nicht 5 Jahre
- Die Garantie gilt 5 Jahre / Die Garantie gilt 60 Monate
"""


@pytest.mark.parametrize(("claim", "evidence", "question", "blocks"), list(table(UNITS + TABLES + SUMS + OWNERS)))
def test_a_quantity(claim, evidence, question, blocks):
    assert is_blocked(claim, evidence, question) == blocks


def test_explain_shows_the_sum():
    result = check("That is 3 seats × $15 = $45", "A seat costs $15.", "What do 3 seats cost?")
    assert "worked out at 24-27: 3 seats × $15 = $45" in result.explain()


def test_a_conversion_keeps_the_evidences_words():
    [claim] = check("It takes 60 minutes", "It takes an hour.").claims
    assert claim.proofs == (((9, 19), "an hour = 60 minutes", "an hour"),)
    assert proofs_for(claim, [guardrail.Evidence("a", "It takes an hour.")]) == [*claim.proofs]
    assert proofs_for(claim, [guardrail.Evidence("a", "It takes a day.")]) == []


def flagged(answer, **options):
    result = guardrail.check(answer, ["A room costs $137.", "A meal costs $26.", "Pay on arrival."], **options)
    return [answer[slice(*f.span)] for f in result.findings if f.rule == "number-not-found"]


def test_an_earlier_claim_lends_only_its_sound_numbers():
    assert flagged("They cost $137 + $26 = $163 [1][2]. Pay $163 on arrival [3].") == []
    assert flagged("They cost $147 + $26 = $173 [1][2]. Pay $173 on arrival [3].") == ["147", "173", "173"]
    assert flagged("A room is $137 [1]. A meal is $26 [2]. Pay $163 in total [3].") == ["163"]
    bill = "| Item | Price |\n|---|---|\n| Room | $137 [1] |\n| Meal | $26 [2] |\n| Total | ${} [1][2] |"
    assert (flagged(bill.format(163)), flagged(bill.format(173))) == ([], ["173"])
    assert flagged("A room is $137 [1]. A meal is $137 [2].") == ["137"]


def test_a_long_item_is_read_like_a_short_one():
    evidence = "Bay 4 holds 12 vans. " * 9000 + "The walk takes 2 hours and draws 1,523,000 visitors."
    assert not is_blocked("It takes 120 minutes and draws about 1.5 million visitors", evidence)
    assert is_blocked("It takes 2 days", evidence)
