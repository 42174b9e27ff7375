"""Rating scales whose points are words: value labels, captions, and answers such as "Agree"."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cache
from itertools import groupby, product
from typing import Any

import numpy as np

from supertopics.core.notes import Note, Quote, detail, notice
from supertopics.core.options import ReadOptions
from supertopics.core.terminal import listed, shown
from supertopics.tables.cells import GAP_WORDS, cell_text, folded
from supertopics.tables.table import Column

# How strong an answer such as "Somewhat dissatisfied" is, from the words that it is made of.
#
# Each language has rows of words, which are model-written; a `*` stands for any ending.
#
# | Row | Its words |
# |---|---|
# | a number | have that strength, from -5 to 5. Only the order matters |
# | x and a number | give a strength of 2 or -2 that size instead |
# | not, hardly, none | deny: "not satisfied", "poco satisfecho", "not at all satisfied" |
# | neither | make the midpoint, whatever stands with them |
# | filler | say nothing |
# | off | begin or end an answer that is on no scale |


_WORDS = {
    "en": """
        2: agree*, satisfied, likely, good, important, happy, useful, helpful, easy, effective,
           confident, interested, familiar, comfortable, concerned, worried, pleased, true, well,
           approve, support, often, frequently, high, positive, better, probably, clear
        -2: disagree*, dissatisfied, unsatisfied, unlikely, poor, poorly, bad, unimportant, unhappy,
            unhelpful, difficult, hard, ineffective, uncomfortable, untrue, false, disapprove,
            oppose, rarely, seldom, infrequently, low, negative, worse, unclear, unsatisfactory
        0: neutral, undecided, fair, average, ok, okay, so so, sometimes, some of the time, medium,
           moderate, satisfactory, acceptable, adequate, indifferent, mixed, same, half the time,
           neutral no opinion, might or might not, maybe, possibly, once a month, monthly
        5: excellent, outstanding, always, all of the time, all the time
        4.5: great, almost always, nearly always, a great deal
        3.5: usually, most of the time | 1: above average | -1: below average
        2.5: once a week, weekly | 4.2: daily, every day
        -0.5: occasionally, once in a while | -4.5: almost never, hardly ever
        -5: never, terrible, awful, horrible, none of the time
        x0.5: slightly, a little, a bit, a little bit, mildly
        x1: somewhat, tend to, partly, partially, rather | x1.2: moderately, a moderate amount
        x1.5: fairly, quite, mostly, quite a bit | x3: very, highly, much, a lot, very much
        x4: extremely, strongly, completely, totally, entirely, absolutely, fully, definitely
        not: not, do not, don t | hardly: not so, not too, not that, not really
        none: not at all, at all | neither: neither, nor | filler: i, am, or, about, the, yes, would
        off: don t know, do not know, dont know, dk, not sure, unsure, no opinion, not applicable,
             does not apply, doesn t apply, n a, refus*, prefer not, rather not say, no answer,
             not answered, no response, not asked, can t say, cannot say, can t choose, skipped,
             did not use, didn t use, not used, declined, missing, inapplicable, not stated, unknown
    """,
    "de": """
        2: zufrieden, zu, zustimmung, zutreffend, einverstanden, wahrscheinlich, gut, wichtig,
           oft, häufig, hoch, einfach, leicht, hilfreich, positiv
        -2: unzufrieden, lehne ab, ab, ablehnung, unwahrscheinlich, schlecht, unwichtig, selten,
            niedrig, gering, schwierig, schwer, mangelhaft, negativ
        0: neutral, teils, unentschieden, mittel*, befriedigend, durchschnittlich, manchmal
        5: ausgezeichnet, hervorragend, immer | 4.5: fast immer | 3.5: meistens
        -0.5: gelegentlich | -1: ausreichend | -4.5: fast nie | -5: nie, niemals, ungenügend
        x0.5: etwas | x1: eher, teilweise | x1.5: ziemlich, überwiegend, weitgehend | x3: sehr
        x4: äußerst, voll, völlig, voll und ganz, vollkommen, ganz, stark, extrem, absolut
        not: nicht | hardly: weniger, wenig, kaum, nicht so | none: überhaupt nicht, gar nicht
        neither: weder, noch | filler: ich, stimme, trifft, lehne
        off: weiß nicht, weiß ich nicht, keine angabe*, k a, keine antwort, keine meinung,
             verweigert, nicht beurteilen, entfällt, nicht anwendbar
    """,
    "fr": """
        2: satisfait*, satisfaisant*, d accord, probable, bon, bonne, bien, important*, souvent,
           élevé*, facile, utile, positi*
        -2: insatisfai*, mécontent*, désaccord, improbable, mauvais*, rarement, faible, difficile,
            négati*
        0: neutre, moyen, moyenne, passable, correct, parfois, quelquefois, de temps en temps
        5: excellent*, toujours | 4.5: presque toujours | -1: médiocre | -4.5: presque jamais
        -5: jamais | x0.5: un peu | x1: plutôt | x1.2: moyennement | x1.5: assez | x3: très
        x4: tout à fait, extrêmement, totalement, fortement, entièrement, complètement
        not: pas, non | hardly: peu, pas vraiment | none: pas du tout, du tout | neither: ni
        filler: en, je suis
        off: ne sai* pas, nsp, sans opinion, sans avis, sans objet, non concerné*, refus,
             ne se prononce pas, non applicable, ne s applique pas, pas de réponse
    """,
    "es": """
        2: satisfech*, acuerdo, probable, buen*, bien, importante, a menudo, frecuentemente,
           con frecuencia, alto, alta, fácil, útil, positiv*
        -2: insatisfech*, desacuerdo, improbable, mal, malo, mala, rara vez, raramente, pocas veces,
            bajo, baja, difícil, deficiente, negativ*
        0: neutr*, regular, normal, indiferente, aceptable, a veces, algunas veces, medio, media
        5: excelente, siempre | 4.5: casi siempre | -4.5: casi nunca | -5: nunca, pésim*
        x0.5: un poco, ligeramente | x1: algo, más bien, parcialmente | x1.2: moderadamente
        x1.5: bastante | x3: muy, mucho | x4: totalmente, completamente, extremadamente
        not: no | hardly: poco | none: nada, para nada | neither: ni | filler: de, en, estoy
        off: no sabe, no sé, no lo sé, ns nc, no contesta, no responde, no aplica*, no procede,
             sin opinión, prefiero no
    """,
    "pt": """
        2: satisfeit*, concordo, provável, bom, boa, importante, frequentemente, muitas vezes,
           alto, alta, fácil, útil, positiv*
        -2: insatisfeit*, discordo, improvável, ruim, mau, má, raramente, baixo, baixa, difícil,
            negativ*
        0: neutr*, regular, razoável, indiferente, às vezes, algumas vezes, médi*
        5: excelente, sempre | 4.5: ótim*, quase sempre | -4.5: quase nunca | -5: nunca, péssim*
        x0.5: um pouco | x1: parcialmente, em parte | x1.2: moderadamente | x1.5: bastante
        x3: muito | x4: totalmente, completamente, extremamente, plenamente, fortemente
        not: não | hardly: pouco | none: nada | neither: nem
        off: não sei, não sabe, não se aplica, não aplicável, não respond*, sem opinião, ns nr,
             prefiro não
    """,
    "it": """
        2: soddisfatt*, d accordo, probabile, buon*, importante, spesso, alto, alta, facile, utile,
           positiv*
        -2: insoddisfatt*, disaccordo, improbabile, scars*, cattiv*, insufficiente, raramente,
            basso, bassa, difficile, negativ*
        0: neutr*, sufficiente, indifferente, a volte, qualche volta, talvolta, medio, media
        5: eccellente, sempre | 4.5: ottim*, quasi sempre | 1: discret* | -4.5: quasi mai
        -5: mai, pessim* | x1: piuttosto, parzialmente | x1.5: abbastanza | x3: molto
        x4: estremamente, completamente, totalmente, del tutto, fortemente, pienamente
        not: non | hardly: poco | none: per niente, per nulla, affatto | neither: né | filler: in
        off: non so, non sa, non saprei, non applicabile, non rispond*, preferisco non
    """,
    "nl": """
        2: tevreden, eens, waarschijnlijk, goed, belangrijk, vaak, hoog, makkelijk, positief
        -2: ontevreden, oneens, onwaarschijnlijk, slecht, onbelangrijk, zelden, laag, moeilijk,
            negatief
        0: neutraal, gemiddeld, redelijk, voldoende, soms, niet eens niet oneens
        5: uitstekend, altijd | 3.5: meestal | -1: matig, onvoldoende | -5: nooit
        x1: enigszins, beetje, eerder | x1.5: tamelijk, vrij | x3: zeer, heel, erg
        x4: helemaal, volledig, uiterst, sterk | not: niet | none: helemaal niet | neither: noch
        filler: mee, een
        off: weet niet, weet ik niet, weet het niet, geen mening, niet van toepassing, n v t, nvt
    """,
    "sv": """
        2: nöjd, instämmer, håller med, sannolikt, troligt, bra, viktig*, ofta
        -2: missnöjd, osannolikt, dålig*, oviktig*, sällan | 0: neutral, okej, ibland
        5: utmärkt, alltid | -5: aldrig | x1: delvis | x1.5: ganska | x3: mycket | x4: helt
        not: inte | none: inte alls | neither: varken, eller
        off: vet ej, vet inte, ingen åsikt, ingen uppfattning, ej tillämpligt
    """,
    "pl": """
        2: zadowolon*, zgadzam, prawdopodobn*, dobr*, ważn*, często
        -2: niezadowolon*, nieprawdopodobn*, źle, zły, zła, złe, nieważn*, rzadko
        0: neutraln*, średni*, przeciętn*, czasami, czasem | 5: doskonał*, zawsze | -5: nigdy
        x1: raczej | x3: bardzo | x4: zdecydowanie, całkowicie | not: nie | hardly: mało
        none: wcale, w ogóle | neither: ani | filler: się
        off: nie wiem, trudno powiedzieć, nie dotyczy, nie mam zdania, odmowa
    """,
    "ru": """
        2: доволен, довольна, довольны, удовлетворен*, согласен, согласн*, вероятно, хорош*,
           важно, часто
        -2: недовол*, неудовлетвор*, несоглас*, маловероятно, плох*, неважно, редко
        0: нейтральн*, средне, нормально, удовлетворительно, иногда | 5: отличн*, всегда
        -5: никогда, ужасн* | x1: скорее, частично | x3: очень
        x4: полностью, совершенно, крайне, абсолютно, совсем, категорически | not: не | neither: ни
        off: не знаю, затрудняюсь*, нет ответа, не применимо, неприменимо, отказ
    """,
    "tr": """
        2: memnun*, katılıyorum, iyi, önemli, sık, sıklıkla | 5: mükemmel, her zaman
        -2: katılmıyorum, kötü, önemsiz, nadiren | 0: kararsız*, orta, nötr, bazen
        -5: asla, hiçbir zaman | x0.5: biraz | x1: kısmen | x1.5: oldukça | x3: çok
        x4: kesinlikle, tamamen, hiç | not: değil* | neither: ne
        off: bilmiyorum, fikrim yok, cevap yok
    """,
    "id": """
        2: puas, setuju, mungkin, baik, bagus, penting, sering | -2: buruk, jelek, jarang
        0: netral, biasa, ragu, kadang, sedang | 5: selalu | -5: tidak pernah | x1: agak
        x1.5: cukup | x3: sangat | not: tidak | hardly: kurang | none: sama sekali | filler: saja
        off: tidak tahu, tidak berlaku, tidak menjawab
    """,
    "zh": """
        2: 满意, 滿意, 同意, 赞同, 可能, 好, 重要, 经常, 經常, 高, 符合, 愿意
        -2: 不满, 不滿, 差, 反对, 反對, 很少, 低, 不满意, 不滿意
        0: 一般, 普通, 中立, 中, 有时, 有時, 还行 | 5: 总是, 總是, 优秀 | -0.5: 偶尔, 偶爾
        -5: 从不, 從不 | x0.5: 有点, 有點 | x1: 比较, 比較, 较, 較, 基本 | x3: 很, 太
        x4: 非常, 十分, 完全, 极, 極 | not: 不
        off: 不知道, 不清楚, 不适用, 不適用, 说不清, 拒绝回答, 不确定
    """,
    "ja": """
        2: 満足, そう思う, 思う, 当てはまる, あてはまる, 良い, よい, 重要, 賛成, よくある
        -2: 不満, 不満足, そう思わない, 思わない, 当てはまらない, あてはまらない, 悪い, 反対,
            良くない, ほとんどない
        0: 普通, ふつう, どちらでもない, どちらともいえない, どちらとも言えない, 時々, ときどき
        5: いつも | x1: やや, まあ, あまり, 少し, どちらかといえば, どちらかというと
        x1.5: かなり | x3: とても, 大変, たいへん | x4: 非常に, 全く, まったく, 強く
        not: ない, していない, ではない | filler: している, である, そう
        off: わからない, 分からない, 該当なし, 該当しない, 無回答
    """,
    "ko": """
        2: 만족*, 동의*, 그렇다, 좋*, 중요*, 자주 | -2: 불만*, 나쁘*, 나쁨, 아니다, 비동의
        0: 보통*, 가끔 | 5: 항상 | x1: 약간, 다소, 별로, 대체로 | x3: 매우, 아주 | x4: 전혀
        not: 않* | filler: 그렇지
        off: 모름, 모르겠*, 해당 없*, 해당없*, 무응답
    """,
}
# Longer answers are sentences, and no points of a scale.
_LONGEST = 80


def strengths(answers: Iterable[str]) -> dict[str, float]:
    """Of those answers that can be read, in the language that reads most of them."""
    plain = {a: _plain(a) for a in answers if len(a) <= _LONGEST}
    readings = (
        {a: found for a, text in plain.items() if (found := _strength(text, language)) is not None}
        for language in _WORDS
    )
    return max(readings, key=len) if plain else {}


def is_no_answer(answer: str) -> bool:
    """Whether it says "Don't know", "Not applicable", "Refused" or the like."""
    found = len(answer) <= _LONGEST and _no_answer().search(_plain(answer))
    return bool(found) and not strengths([answer])


def _strength(text: str, language: str) -> float | None:
    pattern, rows = _vocabulary(language)
    found = [rows[(word.lastindex or 0) - 1] for word in pattern.finditer(text)]
    found = [row for row in found if row != "filler"]
    if not found or pattern.sub("", text).strip() or set(found) == {"not"}:
        return None
    heads = [float(row) for row in found if row[0] in "-012345"]
    sizes = [row for row in found if row[0] == "x"]
    if "neither" in found or (len(heads) > 1 and found.count("not") > 1):
        return 0.0
    if len(set(heads)) > 1:
        return None
    head, size = heads[0] if heads else 2.0, max((float(row[1:]) for row in sizes), default=2.0)
    if abs(head) != 2:
        return None if {"not", "hardly", "none"} & set(found) else head
    if "none" in found:
        size = -4
    elif "hardly" in found:
        size = -size if sizes else -1
    elif "not" in found:
        # "Not very satisfied" is mild, and "very not satisfied", as many languages say, is strong.
        size = -1 if size > 2 and found.index("not") < found.index(sizes[0]) else -size
    return size * head / 2


def _plain(text: str) -> str:
    """In lower case, without accents, punctuation or second genders such as "satisfait(e)"."""
    text = re.sub(r"(?<=\w{3})(?:\(\w{1,2}\)|[/·.]\w\b)", "", text.casefold())
    letters = (c for c in unicodedata.normalize("NFKD", text) if not "\u0300" <= c <= "\u036f")
    composed = unicodedata.normalize("NFC", "".join(letters).replace("ı", "i"))
    return re.sub(r"[^\w*]+", " ", composed).strip()


def _entries(language: str) -> list[tuple[str, str]]:
    """Each word's pattern and row, the longest first."""
    _, *parts = re.split(r"(\S+):", _WORDS[language])
    rows = zip(parts[::2], parts[1::2], strict=True)
    words = [(_plain(word), row) for row, text in rows for word in text.split(",")]
    edge = "" if language in ("zh", "ja") else r"\b"
    words.sort(key=lambda entry: -len(entry[0]))
    return [(edge + word.replace("*", r"\w*") + edge, row) for word, row in words]


@cache
def _vocabulary(language: str) -> tuple[re.Pattern[str], list[str]]:
    words = [(word, row) for word, row in _entries(language) if row != "off"]
    return re.compile("|".join(f"({word})" for word, _ in words)), [row for _, row in words]


@cache
def _no_answer() -> re.Pattern[str]:
    words = "|".join(word for name in _WORDS for word, row in _entries(name) if row == "off")
    return re.compile(f"^(?:{words})|(?:{words})$")


# The number that each answer stands for, or None where it is off the scale.
Points = dict[str, float | None]

_CODE, _BETWEEN = r"[-+−]?\d{1,3}", r"\s*[-–—:=.)\]]\s*|\s+"
# One letter is no caption, as in "10-K", unless it is a Chinese character or emoji.
_CAPTION = r"(?:[^\W\d]{2}|[\u2600-\u27bf\u4e00-\u9fff\U0001f300-\U0001faff])\D*?"
_CAPTIONED = (
    re.compile(rf"(?P<code>{_CODE})\s*[(\[](?P<caption>{_CAPTION})[)\]]"),
    re.compile(rf"[(\[]?(?P<code>{_CODE})(?:{_BETWEEN})(?P<caption>{_CAPTION})"),
    re.compile(rf"(?P<caption>{_CAPTION})\s*[(\[](?P<code>{_CODE})[)\]]"),
    re.compile(rf"(?P<caption>{_CAPTION})(?:{_BETWEEN})(?P<code>{_CODE})"),
)
# A scale from 0 to 10, with a few codes, typos and second spellings.
_MOST_ANSWERS = 40
_FULL_SCALES = ((1, 5), (1, 7), (1, 10), (0, 10))
# With few steps, these are ordered, but are what classifiers are usually asked to tell apart.
_USUAL_CLASSES = re.compile(
    r"\b(positi|n[eé]gati|high|low|hoch|niedrig|alt[oa]|faible|hoog)|[高低]", re.IGNORECASE
)


class ValueLabel(str):
    """The label of a value in SPSS or Stata, with its `code` and all of its variable's `labels`."""

    code: float
    labels: Mapping[float, str]

    @classmethod
    def of(cls, code: float, labels: Mapping[float, str]) -> "ValueLabel":
        """The cell for one of the labelled codes."""
        cell = cls(labels[code])
        cell.code, cell.labels = float(code), labels
        return cell


@dataclass(frozen=True)
class Scale:
    """A column in which words stand for numbers.

    Attributes
    ----------
    column : with those numbers in the words' place, and blanks for answers that are off the scale
    off_scale : how often each of those answers was given
    ordered : whether the words themselves show that they are a scale, and no list of categories
    among_numbers : whether other cells hold plain numbers
    """

    column: Column
    points: Points
    off_scale: Counter[str]
    ordered: bool
    among_numbers: bool

    @property
    def worded_points(self) -> list[float]:
        """The numbers whose words read as a rating."""
        return [n for word in strengths(self.points) if (n := self.points[word]) is not None]

    def notes(self) -> list[Note]:
        """The order, and what was left out."""
        name, notes = self.column.name, []
        words = [(n, word) for word, n in self.points.items() if n is not None]
        if order := [f"{shown(w)} = {n:g}" for n, w in sorted(words) if key(w) != cell_text(n)]:
            wording = "Read {column:shown} as a scale: {points}."
            points = listed(order, 11, quoted=False)
            notes.append(detail("scale", wording, column=name, points=points))
        if self.off_scale:
            notes.append(
                notice(
                    "off_scale",
                    "{column:shown} {answers:is %s|has an answer} in {n:counted row}, which is off "
                    "the scale. Took that as no answer.",
                    column=name,
                    answers=Quote(listed(self.off_scale)),
                    n=self.off_scale.total(),
                )
            )
        return notes


def key(value: object) -> str:
    """Equal for -1, "-1.0" and "−1", and for words in any case."""
    text = folded(cell_text(value)).replace("−", "-")
    try:
        return cell_text(float(text)) or text
    except ValueError:
        return text


def keys(cell: Any) -> set[str]:
    """The cell's own key, and that of the code which it labels or captions."""
    found = isinstance(cell, str) and _caption_match(cell.strip())
    return {key(cell), key(getattr(cell, "code", found["code"] if found else cell))}


def read_scale(column: Column, options: ReadOptions, *, asked: bool) -> Scale | None:
    """A target's scale. What `options.scale` says of an answer stands. `asked`: for a number."""
    keep = "none" in map(key, options.missing or ())
    given = {word: n for word, n in (options.scale or {}).items() if n is not None or not keep}
    found = numbered_scale(column, keep=keep) or _worded_scale(column, given, asked)
    if not given:
        return found
    by_key, spellings = {key(word): n for word, n in given.items()}, column.spellings()
    points = {text: by_key[key(text)] for text in set(spellings) if key(text) in by_key}
    cells = (found.column if found else column).cells
    points = (found.points if found else {}) | points
    return _scale(replace(column, cells=cells), spellings, points, ordered=True)


def numbered_scale(column: Column, *, keep: bool = False) -> Scale | None:
    """Value labels, or captions as in "5 - Excellent". `keep` takes every code as a point."""
    spellings = column.spellings()
    cells = dict(zip(spellings, column.cells, strict=True))
    labels = next((c.labels for c in cells.values() if isinstance(c, ValueLabel)), None)
    if labels is not None:
        bare = {float(c) for c in cells.values() if isinstance(c, int | float) and c == c}
        codes = {text: c.code for text, c in cells.items() if isinstance(c, ValueLabel)}
        column = replace(column, cells=[getattr(cell, "code", cell) for cell in column.cells])
    else:
        bare = _whole_numbers(cells) if len(cells) <= _MOST_ANSWERS else set()
        codes, labels = _captions(cells, bare) if len(cells) <= _MOST_ANSWERS else ({}, {})
    if not codes:
        return None
    off = set() if keep else _off_scale(labels, bare - set(labels))
    # Several codes under one label are told apart only by their numbers.
    uses = Counter(labels.values())
    points: Points = {
        text: None if code in off else code
        for text, code in codes.items()
        if uses[text] < 2 or code in off
    }
    captions = [labels[code] for code in sorted(labels) if code not in off]
    ordered = _in_order(captions) and not _usual_classes(captions)
    return _scale(column, spellings, points, ordered=ordered, among_numbers=bool(bare))


def _scale(
    column: Column,
    spellings: list[str],
    points: Points,
    *,
    ordered: bool,
    among_numbers: bool = False,
) -> Scale:
    cells = [points.get(text, cell) for text, cell in zip(spellings, column.cells, strict=True)]
    off = Counter(text for text in spellings if points.get(text, 0) is None)
    return Scale(replace(column, cells=cells), points, off, ordered, among_numbers)


def _usual_classes(answers: Collection[str]) -> bool:
    return len(answers) < 5 and any(map(_USUAL_CLASSES.search, answers))


def _caption_match(text: str) -> re.Match[str] | None:
    forms = _CAPTIONED if len(text) <= 200 else ()
    return next(filter(None, (form.fullmatch(text) for form in forms)), None)


def _whole_numbers(texts: Collection[str]) -> set[float]:
    return {float(k) for k in map(key, texts) if re.fullmatch(r"-?\d+", k)}


def _captions(
    texts: Collection[str], bare: set[float]
) -> tuple[dict[str, float], dict[float, str]]:
    """Each captioned text's code, and each code's caption. Nothing, unless they form a scale."""
    codes: dict[str, float] = {}
    labels: dict[float, str] = {}
    for text in texts:
        if found := _caption_match(text):
            code, caption = float(key(found["code"])), found["caption"].strip()
            if code in bare and text == f"{found['code']} {caption}" and not strengths([caption]):
                continue  # "3 days" among hours.
            if folded(labels.setdefault(code, caption)) != folded(caption):
                return {}, {}
            codes[text] = code
    # One word beside many numbers is a unit, as in "4 stars".
    distinct = len({folded(caption) for caption in labels.values()}) == len(labels)
    answers = [code for code in {*bare, *labels} if not _is_code_like(code)]
    return (codes, labels) if distinct and all(abs(n) <= 12 for n in answers) else ({}, {})


def _is_code_like(value: float) -> bool:
    """Negative, the last single digits, or such as 77, 88, 98 and 999."""
    return value < 0 or re.fullmatch(r"[6-9]|66+|77+|88+|9+\d", cell_text(value)) is not None


def _off_scale(labels: Mapping[float, str], bare: set[float]) -> set[float]:
    """The labelled codes that are no points of the scale.

    The layout of the codes shows most of them in any language. Words add to that, and protect a
    label that reads as a point, or that has a figure in it, as "10 or more" does.
    """
    off = {code for code, label in labels.items() if is_no_answer(label)}
    rest = {code: label for code, label in labels.items() if code not in off}
    points = sorted({*bare, *rest})
    if len(points) < 3:
        return off
    low, high = _ends(points, rest, bare)
    readable = strengths(rest.values())
    if len(rated := sorted(code for code in rest if rest[code] in readable)) >= 3:
        # Nothing lies beyond "always", or beyond the mirror image of the other end.
        first, last = readable[rest[rated[0]]], readable[rest[rated[-1]]]
        closed = first == -last and abs(last) >= 3
        low = rated[0] if closed or abs(first) >= 4 else low
        high = rated[-1] if closed or abs(last) >= 4 else high
    for code, label in rest.items():
        # "9 Refused" only repeats its code.
        figures = [
            n for n in re.findall(r"-?\d+", label) if int(n) != code or not _is_code_like(code)
        ]
        if not (low <= code <= high or label in readable or figures):
            off.add(code)
    # An answer in the middle of the codes, such as "Not sure", is the scale's midpoint.
    kept = [point for point in points if point not in off]
    return {code for code in off if not (kept and code == (kept[0] + kept[-1]) / 2)}


def _ends(
    points: list[float], labels: Mapping[float, str], bare: set[float]
) -> tuple[float, float]:
    """The lowest and highest code that is an answer."""
    if bare and (len(bare) > 11 or np.ptp(list(bare)) > 10 * len(bare) or min(bare) > 10):
        # Among amounts, a label marks a code unless it is next to them, or says that 0 is nothing.
        return min(*bare, 0) if min(bare) >= 0 else min(bare) - 1, max(bare) + 1
    runs = [[p for _, p in run] for _, run in groupby(enumerate(points), lambda e: e[1] - e[0])]
    run = max(runs, key=lambda run: (0 in run or 1 in run, len(run)))
    if len(run) < 2 or not all(_is_code_like(p) for p in labels if p not in run):
        # Steps such as 0, 25, 50, or points that nobody chose.
        answers = [p for p in points if p in bare or not _is_code_like(p) or -p in points]
        top = max(answers, default=points[-1])
        return min(answers, default=points[0]), max(2 * top, 10) if top < 50 else top + 1
    if run[0] < 0 and -run[0] < run[-1] - 1:
        run = [point for point in run if point >= 0]
    if between := [point for point in run if point in bare]:
        low, high = between[0], between[-1]
        inner = (max(low - 1, run[0]), min(high + 1, run[-1]))
        if (low, high) in _FULL_SCALES and inner != (0, 6) and inner not in _FULL_SCALES:
            return low, high
        if len(between) > 1 and inner[0] in (0, 1, -inner[1]):
            return inner
        return points[0] if points[0] >= 0 else run[0], run[-1]
    words = [labels[point] for point in run]
    for first, last in sorted(product((0, 1), (0, 1, 2, 3)), key=sum):
        inside = words[first : len(run) - last]
        starts = first == 0 or run[0] == 0
        apart = all(_alike(a, b) < 0.6 for a in set(words) - set(inside) for b in inside)
        if starts and apart and _mirrored(inside):
            return run[first], run[-1 - last]
    return run[0], run[-1]


def _alike(first: str, second: str) -> float:
    return SequenceMatcher(None, folded(first), folded(second)).ratio()


def _mirrored(labels: list[str]) -> bool:
    """Whether they pair off from both ends, as those from "very unlikely" to "very likely" do."""
    half = len(labels) // 2
    if half < 2 or any(re.search(r"\d", label) for label in labels):
        return False
    return all(_alike(labels[i], labels[-1 - i]) >= 0.65 for i in range(half))


def _in_order(labels: list[str]) -> bool:
    """Whether the labels rise or fall as words, or else have the build of a two-sided scale."""
    read = strengths(labels) if len(labels) <= 11 else {}
    steps = np.diff([read[label] for label in labels if label in read])
    if len(read) >= max(3, len(labels) - 1):
        return bool((steps > 0).all() or (steps < 0).all())
    # Names with a common stem, such as "North region" and "South region", are all equally alike.
    return (
        len(labels) in (4, 5, 6, 7)
        and _mirrored(labels)
        and _alike(labels[0], labels[-1]) > _alike(labels[0], labels[-2]) + 0.1
        and _alike(labels[1], labels[-2]) > _alike(labels[1], labels[-1]) + 0.1
    )


def _worded_scale(column: Column, given: Mapping[str, Any], asked: bool) -> Scale | None:
    spellings = column.spellings()
    counts = Counter(text for text in spellings if text)
    if len(counts) > _MOST_ANSWERS:
        return None
    bare = _whole_numbers(counts)
    words = [t for t in counts if not _whole_numbers([t]) and folded(t) not in GAP_WORDS]
    known = {word: n for word, n in given.items() if n is not None and not _whole_numbers([word])}
    read = strengths([*words, *known])
    levels = sorted(set(read.values()))
    if anchors := {read[word]: n for word, n in known.items() if word in read}:
        numbers = _among_known(levels, anchors)
    elif bare:
        numbers = _around_numbers(levels, bare)
    elif len(levels) >= 3 and not known and _one_wording(read):
        numbers = _ranks(levels)
    else:
        return None
    points: Points = {word: numbers[read[word]] for word in words if read.get(word) in numbers}
    off = [word for word in words if is_no_answer(word)]
    others = [word for word in words if word not in points and word not in off]
    if not (points or off):
        return None
    if not (bare or anchors):
        common = [word for word in others if counts[word] > max(1, 0.01 * counts.total())]
        # A scale with both sides and its midpoint has no room for another answer.
        whole = len(levels) >= 5 and 0 in levels and levels == [-x for x in reversed(levels)]
        if len(common) > 2 * whole or 3 * sum(counts[word] for word in others) > counts.total():
            return None
        if len(others) > len(points) or (not asked and _usual_classes(points)):
            return None
        off += common
    points |= dict.fromkeys(off)
    return _scale(column, spellings, points, ordered=not bare, among_numbers=bool(bare))


def _one_wording(read: Mapping[str, float]) -> bool:
    """Two different answers of one strength, such as "Fair" and "Average", have no known order."""
    first: dict[float, str] = {}
    return all(_alike(first.setdefault(level, w), w) > 0.8 for w, level in read.items())


def _ranks(levels: list[float]) -> dict[float, float]:
    """From 1. A two-sided scale keeps the place of one answer that nobody gave."""
    both_sides = sorted({*levels, *(-level for level in levels)})
    two_sided = both_sides[-1] <= 4 and (0 in levels or -2 in levels)
    places = both_sides if two_sided and len(both_sides) == len(levels) + 1 > 4 else levels
    return {level: places.index(level) + 1.0 for level in levels}


def _among_known(levels: list[float], known: Mapping[float, float]) -> dict[float, float]:
    """New answers go evenly between their known neighbours, or a step beyond the last."""
    places = [place for place, level in enumerate(levels) if level in known]
    numbers = [known[levels[place]] for place in places]
    step = 1 if numbers[-1] >= numbers[0] else -1
    return {
        level: float(np.interp(i, places, numbers) + step * (i - np.clip(i, places[0], places[-1])))
        for i, level in enumerate(levels)
    }


def _around_numbers(levels: list[float], bare: set[float]) -> dict[float, float]:
    """Some forms export the ends and the midpoint as their captions alone: Poor, 2, 3, 4, Good."""
    low, high = min(bare) - 1, max(bare) + 1
    numbers = {level: low if level < 0 else high if level else (low + high) / 2 for level in levels}
    fits = low in (0, 1) and high in (5, 7, 10) and len(set(numbers.values())) == len(levels)
    return numbers if fits and bare.isdisjoint(numbers.values()) else {}
