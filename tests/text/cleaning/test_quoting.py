"""Quoted mail and the originals of translations are set aside, and the writer's words stay."""

import pytest

from supertopics.text.cleaning.personal import mask_personal
from tests.text.corpora import learn_rules, prose

RULES = learn_rules(prose(30), "en")
OWN = "On 2 May the lockers were dirty again."
AGENT = "Sorry for the trouble.\nCould you send your number?"
MARKED = "> Sorry for the trouble.\n> Could you send your number?"


def read(text, rules=RULES):
    return " ".join(rules.clean(text).split())


QUOTES = [
    f"On Fri, Jul 16, 2024 at 2:39 PM Help Desk <help@example.org> wrote:\n{MARKED}",
    f"On Fri, Jul 16, 2024 at 2:39 PM Help Desk <\nhelp@example.org> wrote:\n\n{AGENT}",
    f"On 16 July 2024, Help Desk wrote:\n{MARKED}",
    f"> On 16 Jul 2024, at 14:39, Desk <help@example.org> wrote:\n>\n{MARKED}",
    f"Am 16.07.2024 um 14:39 schrieb Kundendienst <hilfe@example.org>:\n{AGENT}",
    f"Le ven. 16 juil. 2024 à 14:39, Accueil <a@example.org> a écrit :\n{MARKED}",
    f"El vie, 16 jul 2024 a las 14:39, Ayuda (<a@example.org>) escribió:\n{AGENT}",
    f"Op 16 jul. 2024 om 14:39 heeft Balie het volgende geschreven:\n{AGENT}",
    f"在 2024年7月16日 14:39，客服 写道：\n{AGENT}",
    f"пт, 16 июл. 2024 г. в 14:39, Анна <a@example.org>:\n{AGENT}",
    f"-----Original Message-----\nFrom: Help Desk\nSent: Friday\nSubject: RE: lockers\n\n{AGENT}",
    f"-----Original Message-----\n{AGENT}",
    f"{'_' * 32}\nFrom: Desk <help@example.org>\nDate: 16 July\nTo: Ann\nSubject: Hi\n\n{AGENT}",
    f"Von: Kundendienst\nGesendet: Freitag, 16. Juli 2024 14:39\nAn: Ann\n\n{AGENT}",
    f"De : Accueil\nEnvoyé : vendredi 16 juillet 2024\nObjet : casier\n\n{AGENT}",
    f"##- Please type your reply above this line -##\n{AGENT}",
    MARKED,
    f"<blockquote type='cite'>Hello. <blockquote>Hi.</blockquote> {AGENT}</blockquote>",
    f"[quote=Desk]{AGENT}[/quote]",
    f"From: Help Desk\nDate: 3 May 2024 14:39\nTo: me\n\n{AGENT}",
    f"From: help@example.org\nTo: me\nDate: 3 May 2024\n\n{AGENT}",
    f"Response from the owner: {AGENT}",
    f"Management response:\n{AGENT}",
    "宾馆反馈2008年8月14日：我们已经整改。",
]


@pytest.mark.parametrize("line_break", ["\n", "\r\n", " ", "\\n", "<br>"])
@pytest.mark.parametrize("quote", QUOTES, ids=range(len(QUOTES)))
def test_quoted_mail_is_set_aside(quote, line_break):
    text = f"{OWN}\n\n{quote}".replace("\n", line_break)
    assert read(text) == read(mask_personal(text)) == OWN


@pytest.mark.parametrize("day", ["Tuesday", "3 May"])
def test_an_attribution_on_its_own_line_needs_no_year(day):
    assert read(f"{OWN}\n\nOn {day}, Acme Support wrote:\n{AGENT}") == OWN


def test_what_the_writer_adds_below_stays():
    assert read(f"<blockquote>{AGENT}</blockquote>{OWN}") == OWN
    assert (
        read("房间很小。宾馆反馈2008年5月6日：感谢您。补充点评：很吵。")
        == "房间很小。 补充点评：很吵。"
    )


def test_answers_between_quoted_lines_stay():
    text = "On 3 May 2021, Ann wrote:\n> Which gym?\nThe new one.\n\n> When?\n\nOn Monday."
    assert read(text) == "The new one. On Monday."


@pytest.mark.parametrize(
    "text",
    [
        "I complained. On 3 May 2021 the bank wrote: we will refund you. They never did.",
        "On 3 May 2021 at 14:30 I wrote to them as follows: refund me. They never did.",
        "On 3 May 2021 I paid $12.50 and the bank wrote: thanks. That was all.",
        "I complained.\nOn Tuesday, the bank wrote:\nNo refund. So I left.",
        "I complained. On Tuesday, Acme wrote: no refund. So I left.",
        "We complained.\nManagement response: none at all. Never again.",
        'We complained. Response from the owner: "sorry, no refunds". Never again.',
        "我们向酒店反馈：房间太吵，没有人管。",
        "Pros:\n> quiet\n> cheap",
        "The wait was\n> 2 hours",
        ">Never again! Two nights of noise.\n\nThe beds were hard.",
        "Go to Settings > Account > Delete",
        "Late again. From: London To: Paris Date: 3 May",
        "> all of it\n> is quoted",
        "A fine book (translated by Ann Lee) with a weak end.",
        "Never again. Translation: they do not care about anybody at all.",
        "I prefer the first. (Original recipe) It was sweeter.",
    ],
)
def test_the_writers_own_words_stay(text):
    assert read(text) == " ".join(text.split())


@pytest.mark.parametrize(
    "above", ["", "Lockers\n\n", "See below.\n---------- Forwarded message ---------\n"]
)
def test_a_mail_under_its_own_header_or_passed_on_is_read(above):
    forwarded = f"See below.\nFrom: Ann\nSent: Friday\nSubject: FW: Lockers\n\n{OWN}"
    assert read(forwarded).endswith(OWN)
    assert read(f"{above}From: Ann\nSent: Friday\nSubject: Lockers\n\n{OWN}").endswith(OWN)


ENGLISH, FRENCH = "The showers were very clean today.", "Les douches étaient très propres ce matin."


@pytest.mark.parametrize(
    "form",
    [
        "(Translated by Google) {new}  (Original) {old}",
        "(Translated by Google) {new}\n\n(Original)\n{old}",
        "{old}\n\n(Translated by Google)\n{new}",
        "(Original) {old} (Translated by Bing) {new}",
        "[Machine translated] {new}",
        "{new} (Automatically translated from French)",
        "{new}\n\nTranslated with DeepL.com",
        "{new} Translated from French by Yandex. Original text: {old}",
        "{new}\n--- Original ---\n{old}",
        "Translation: {new} Original: {old}",
        "(Von Google übersetzt) {new} (Original) {old}",
        "（由 Google 翻译）{new}（原文）{old}",
    ],
)
def test_a_translated_text_is_read_once(form):
    translated = [form.format(new=f"{n}. {ENGLISH}", old=f"{n}. {FRENCH}") for n in range(8)]
    rules = learn_rules(translated + [f"{n} of the bikes were out of order." for n in range(8)])
    assert rules.tokenizer.languages == ("en",)
    text = form.format(new=ENGLISH, old=FRENCH)
    assert read(text, rules) == ENGLISH
    beside = f"We like this place\n\n{text}\n\nAnd the price is fair"
    assert read(beside, rules) == f"We like this place {ENGLISH} And the price is fair"


def test_a_column_after_a_closing_note_is_no_translation():
    texts = [f"{n}. {ENGLISH} (Translated by Bing)\n\n{FRENCH}" for n in range(8)]
    assert read(texts[0], learn_rules(texts, "en")).startswith(f"0. {ENGLISH}")


def test_quotes_are_kept_with_the_boilerplate():
    rules = learn_rules([OWN], "en", keep_boilerplate=True)
    assert "trouble" in read(f"{OWN}\n{QUOTES[0]}", rules)
