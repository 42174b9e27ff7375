"""How strong an answer such as "Somewhat dissatisfied" is, from the words that it is made of.

Each language has rows of words, which are model-written; a `*` stands for any ending.

| Row | Its words |
|---|---|
| a number | have that strength, from -5 to 5. Only the order matters |
| x and a number | give a strength of 2 or -2 that size instead |
| not, hardly, none | deny: "not satisfied", "poco satisfecho", "not at all satisfied" |
| neither | make the midpoint, whatever stands with them |
| filler | say nothing |
| off | begin or end an answer that is on no scale |
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache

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
