"""What a text repeats of another: the mail that it answers, and the original of a translation.

Each function gives ordered spans to set aside. Every scan is bounded.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence, Set

import regex

from supertopics.text.cleaning.boilerplate import templates
from supertopics.text.tokens.hashing import hash_name

Span = tuple[int, int]

_ON = r"(?:On|Am|Le|El|Il|Em|No\ dia|Op|Den|På|W\ dniu|Dnia|Dne|Pada|Vào|Στις|在|于)"
# "Wrote", where it follows the name and where it may come first.
_AFTER_NAME = "wrote writes écrit escribió escriure scritto escreveu geschreven írta scris yazdı"
_BEFORE_NAME = """
    schrieb schreef skrev kirjoitti napisał pisze napsal menulis viết έγραψε пишет написал 写道 寫道
    작성 書きました のメール كتب
"""
_VERBS = [*_AFTER_NAME.split(), *_BEFORE_NAME.split()]
_WROTE = rf"""(?: (?<!\b(?:I|[Ww]e)\ ) (?:{"|".join(_AFTER_NAME.split())}) \s?
    | (?:{"|".join(_BEFORE_NAME.split())}) (?!\ (?:ich|ik|jag|jeg)\b) [^:：\n]{{0,120}}+ ) [:：]"""
_SAYS_WROTE = regex.compile(f"(?x) {_WROTE}")
# "On <date>, <name> wrote:" anywhere, or in any language a date, an address and a colon.
# On a line of its own, and with a proper name, any day will do for the date.
_ATTRIBUTION = regex.compile(
    rf"""(?x) (?P<own_line> {_ON} (?<=(?m:^)\ {{0,20}}{_ON})
        \ (?: \p{{L}}{{3,6}}day\b | [^\d\n]{{0,20}}+\d ) [^\n:]{{0,30}}? ,
        (?: \ \p{{Lu}}\S{{0,40}}+ ){{1,5}}+ \ (?:a\ |ha\ )? {_WROTE} (?=[^\S\n]*+\n) )
    | (?<!\p{{Lu}}) {_ON} (?=\W|\d) (?=[^\d\n]{{0,30}}+\d)
        (?: (?!{_ON}\ [^\d\n]{{0,30}}+\d) [^\n] | \n(?![\n>]) | (?<=<)\s{{1,9}}+ ){{5,200}}?
        {_WROTE}
    | (?<= (?m:^) [ >]{{0,20}} | [.!?]\ {{1,4}} ) (?: \p{{L}}{{2,4}}\.?,\ )?
        (?=\d) (?=[^\n]{{0,20}}\d{{4}}) (?=[^\n]{{0,30}}\d:\d\d) [^\n<]{{5,80}}+
        <[^\s<>@]{{1,64}}+@[^\s<>]{{1,100}}+> [^:：\n]{{0,30}}+ [:：]
    """
)
# A mail program gives the time or the address. A person who tells what somebody wrote doesn't.
_EXACT = regex.compile(r"\d[:h]\d\d|\bkl[o.]? \d\d?\.\d\d|@")
_YEAR = regex.compile(r"\d{4}|\d[./-]\d\d?[./-]\d")
_FROM = (
    r"(?:From|Von|De|Da|Van|Från|Fra|Od|От|Kimden|Dari|Lähettäjä|发件人|寄件者|差出人|보낸\ 사람)"
)
_SENT_OR_SUBJECT = r"""(?: Sent | Gesendet | Envoyé | Enviad[oa](?:\ e[lm])? | Inviato | Verzonden
    | Skickat | Sendt | Wysłano | Odesláno | Отправлено | Gönderildi | Dikirim | Lähetetty
    | 发送时间 | 寄件日期 | 送信日時 | 보낸\ 날짜
    | Subject | Betreff | Objet | Asunto | Assunto | Oggetto | Onderwerp | Ämne | Emne | Temat
    | Předmět | Тема | Konu | Subjek | Aihe | 主题 | 件名 | 제목 )"""
_DATE = r"(?:Date|Datum|Data|Fecha|Dato|Дата|日期) \s? [:：]"
_TO = r"(?:To|An|À|A|Para|Aan|Till|Til|Do|Кому|收件人) \s? [:：]"
_RULE = r"(?<![-_=]) [-_=]{2,80}+"
_HEADER = regex.compile(
    rf"""(?x) (?: {_RULE} (?: [^\n:_=-]{{1,40}}+ {_RULE} )? [\s>]{{0,40}}+ )?
        \*{{0,2}} (?<!\p{{Lu}}) {_FROM} \s? [:：]
        (?: (?: [^:：]{{1,200}}+ (?<!{_FROM}) [:：] ){{0,9}}? [^:：]{{1,200}}?
            {_SENT_OR_SUBJECT} \s? [:：]
          # A journey has these fields too, but in the second order and without an address.
          | [^:：]{{1,200}}? {_DATE} [^\n]{{1,60}}? \s{{1,20}}+ {_TO}
          | [^:：@]{{1,100}}+ @ [^:：]{{1,100}}? {_TO} [^:：]{{1,200}}? {_DATE} )
    | {_RULE} \ ? (?i: original\ (?:message|e?-?mail) | reply\ message | ursprüngliche\ nachricht
        | message\ d['’]origine | mensa(?:je|gem)\ original | messaggio\ originale
        | oorspronkelijk\ bericht | исходное\ сообщение | 原始邮件 ) \ ? {_RULE}
    | \#\#-\ [^\#\n]{{1,100}}\ -\#\#
    """
)
_MAY_BE_HEADER = regex.compile(rf"(?x) [:：] (?<={_SENT_OR_SUBJECT} \s? . | {_DATE})")
# What is passed on is the matter of the mail, and no answer to it.
_FORWARDED = regex.compile(
    r"(?im)^ *(?:fwd?|wg|tr|rv|enc) ?:|(?:(?<!-)-{2,80}+ ?|begin |^)(?:forwarded|weitergeleitete"
    r"|doorgestuurd|\w{1,9} (?:transféré|reenviado|encaminhada|inoltrato))\b"
)
_FORWARDS = regex.compile(rf"(?x) {_SENT_OR_SUBJECT} \s? [:：] \ * (?i:fwd?|wg|tr|rv|enc) \ ?:")
_HEADER_CHARACTERS = 400
_LONGEST_LABEL = 140
_MARK = r"(?:>|&gt;)"
# Not "> 2 hours" or ">Title". Where line breaks are lost, a mark is one between two sentences.
_MARKED_LINES = regex.compile(
    rf"""(?x) (?m:^) \ {{0,20}}+ {_MARK}++ (?=\s|[^\n]*+\n{_MARK}) (?!\ ?[=$£€]?\d) [^\n]*+
        (?:\n\s{{0,20}}+{_MARK}[^\n]*+)*+
    | (?<=\w[.!?]\ {{1,4}}) {_MARK}++ \ (?=\p{{Lu}}) [^\n]*+"""
)
_MARKED_NEXT = regex.compile(rf"[^\S\n]*+\n\s*+{_MARK}[^\n]*+(?:\n\s{{0,20}}+{_MARK}[^\n]*+)*+")
_QUOTE_TAG = regex.compile(r"(?i)<(/?)blockquote\b[^<>]*+>|\[(/?)quote(?:=[^\[\]\n]{1,200})?\]")
# A business thanks, greets or apologises. A customer who tells of its answer doesn't.
_COURTESY = r"""(?i: \b(?: thank | dear\b | hello\b | hi\b | sorry | apolog | glad\b | appreciat
    | dank | liebe | geehrte | merci | bonjour | désolé | gracias | hola | estimad | grazie
    | gentile | obrigad ) | 感谢 | 谢谢 | 尊敬 | 您 | 抱歉 )"""
_BUSINESS = r"(?i:owner|management|manager|business|company|hotel|property|host|seller|developer)"
_REPLY_SIGNS = ("espons", "eply", "Antwort", "éponse", "espuesta", "posta d", "反馈", "回复")
# Its reply runs to the end, or to what the reviewer added later.
_BUSINESS_REPLY = regex.compile(
    rf"""(?x) (?: (?<= (?m:^) \ {{0,20}} | [.!?]\ {{0,4}} ) (?:
            (?:Response|Reply) \ from \ (?: (?:the\ )? {_BUSINESS} | \p{{Lu}} )
          | (?=\p{{Lu}}) {_BUSINESS} (?:['’]s)? \ (?i:response|reply)
          | Antwort\ (?:vom|des)\ Inhabers? | Réponse\ du\ propriétaire
          | R[ie]sposta\ d(?:el|o)\ propriet[aá]rio
          | Respuesta\ del\ propietario
        ) [^\n:.!?]{{0,60}}+ [:\n] (?= [^"“]{{0,200}}? {_COURTESY} )
      | (?:宾馆|酒店|商家|店家|卖家) (?:反馈|回复) \ ?
        (?: \d{{4}}年[\d月日]{{4,6}} \ ?[:：] | [:：] (?= [^"“]{{0,30}}? {_COURTESY} ) )
    ) (?s:.*?) (?=补充点评|\Z)"""
)
_REST_OF_LINE = regex.compile(r"[^\n]*+")
_LETTER = regex.compile(r"\p{L}")

# Stems, in lower case.
_TRANSLATED_STEMS = """
    translat übersetz tradu verta översatt oversat käänn käänt tłumacz přelož fordít çevir çevril
    terjemah dịch μετάφρ μεταφρ перевод перевед перекла 翻译 翻譯 翻訳 번역 ترجم תורגם अनुवाद แปล
"""
_ORIGINAL_STEMS = """
    origin orijinal oorspronkelijk oryginał eredeti asli alkuperäi ursprung оригинал оригінал
    πρωτότυπο gốc 原文 原始 원문 원본 الأصلي מקור मूल ต้นฉบับ
"""
_TRANSLATED, _ORIGINAL = _TRANSLATED_STEMS.split(), _ORIGINAL_STEMS.split()
_OPENS = r"(?<= (?: ^ | [\n.!?…。！？|\])] | \ \ ) \ {0,8} )"
# A note in brackets or between dashes, a label, or a credit, none of them inside a sentence.
_MARKER = regex.compile(
    rf"""(?x) (?: {_OPENS} | (?=[(\[（【]\P{{Ll}}) )
        [(\[（【] [^()\[\]（）【】\n]{{2,60}}+ [)\]）】] :? (?!\ ?[,;])
    | {_RULE} [^\n_=-]{{2,40}}+ {_RULE}
    | {_OPENS} (?=[\p{{Lu}}\p{{Lo}}]) (?:
        [\p{{L}}\p{{M}}-]{{1,20}}+ (?: \ [\p{{L}}\p{{M}}()-]{{1,20}}+ ){{0,5}}+ \ ?[:：]
      | (?: (?:Auto\w*+|Machine) [ -] )? [Tt]ranslated
        (?: \ (?:by|from|with|via|using) \ (?:www\.)? \p{{Lu}}\w++ (?:\.com|\ Translat\w++)?
        ){{1,2}} [.:]? )
    """
)
_PARAGRAPH = regex.compile(r"\S(?:[^\n]++|\n(?![^\S\n]*+\n))*+")
_MOST_WORDS_OF_ORIGINAL = 3
_FEWEST_MARKED, _LEAST_MARKED_SHARE = 3, 0.002


def quoted_mail(text: str, marked_up: str = "") -> Iterator[Span]:
    """The earlier mail that a reply quotes, with its introduction, and a business's reply.

    `marked_up` is the text before its formatting was masked.
    """
    spans = [] if marked_up == text else [*_tagged(marked_up)]
    labels = _before_colons(text)
    if (labels or "\n" in text) and _holds(text, _REPLY_SIGNS):
        spans += [found.span() for found in _BUSINESS_REPLY.finditer(text)]
    if labels or ">" in text or ("&" in text and "&gt;" in text) or _holds(text, ("--", "##-")):
        spans += [*_attributed(text, labels), *_headed(text, labels), *_marked(text)]
    if not spans:
        return
    forward = _FORWARDED.search(text)
    done, passed_on = 0, forward.start() if forward else len(text)
    for start, end in sorted(spans):
        if end > done and start < passed_on:
            yield max(start, done), end
            done = end


def _before_colons(text: str) -> str:
    """The only stretches in which a word can introduce a quotation, or name a header's field."""
    parts = text.replace("：", ":").split(":")[:-1]
    return "".join([f"{part[-_LONGEST_LABEL:]}:" for part in parts])


def _tagged(text: str) -> Iterator[Span]:
    opened = []
    for tag in _QUOTE_TAG.finditer(text):
        if not any(tag.groups()):
            opened.append(tag.start())
        elif opened:
            yield opened.pop(), tag.end()


def _attributed(text: str, labels: str) -> Iterator[Span]:
    if "@" not in text and not _holds(labels, _VERBS):
        return
    for found in _ATTRIBUTION.finditer(text):
        start, end = found.span()
        # Where the quoted lines are marked, the writer may go on below them or between them.
        if marked := _MARKED_NEXT.match(text, end):
            yield start, marked.end()
            continue
        rest = _REST_OF_LINE.match(text, end)
        is_flattened = bool(rest[0].strip())
        stands_alone = not is_flattened and text[max(start - 20, 0) : start].strip(" ")[-1:] in "\n"
        is_set_off = stands_alone or rest[0].lstrip().startswith(">")
        if found["own_line"] or (
            _YEAR.search(found[0]) and (is_set_off or _EXACT.search(found[0]))
        ):
            is_one_line = is_flattened and not text.endswith("\n", 0, start)
            yield start, rest.end() if is_one_line else len(text)
            if not is_one_line or rest.end() == len(text):
                return


def _headed(text: str, labels: str) -> Iterator[Span]:
    rules = [rule for rule in ("---", "___", "===", "##-") if rule[0] in text]
    if not _holds(text, rules) and not _MAY_BE_HEADER.search(labels):
        return
    own_from = 0
    for found in _HEADER.finditer(text):
        start, head = found.start(), text[found.start() : found.end() + _HEADER_CHARACTERS]
        above = text[own_from:start].strip()
        # A mail's own header follows nothing, or only a column that holds its subject.
        is_own = not _LETTER.search(above) or f": {above}\n" in head.replace("\r", "")
        if not is_own and not _FORWARDS.search(head):
            yield start, len(text)
            return
        own_from = found.end()


def _marked(text: str) -> Iterator[Span]:
    if ">" not in text and "&gt;" not in text:
        return
    for found in _MARKED_LINES.finditer(text):
        start = found.start()
        window = max(start - _HEADER_CHARACTERS, 0)
        above = text[window:start].rstrip()
        line_start = above.rfind("\n") + 1
        if not above.endswith(":"):
            yield found.span()
        elif _SAYS_WROTE.search(above, line_start):  # After "Pros:" the marks are bullets.
            is_prose = regex.search(r"\p{Ll}{3}[.!?] ", above[line_start:])
            yield start if is_prose else window + line_start, found.end()


def find_markers(texts: Sequence[str]) -> frozenset[str]:
    """Hashes of the notes, such as "(Translated by …)", that a translator put into many texts."""
    counts = Counter(
        key for text in texts for key in {_key(marker) for marker, _ in _markers(text)}
    )
    needed = max(_FEWEST_MARKED, _LEAST_MARKED_SHARE * len(texts))
    return frozenset(key for key, n in counts.items() if n >= needed)


def translators_additions(
    text: str, known: Set[str], differ: Callable[[str, str], bool]
) -> list[Span]:
    """A translator's markers and the original beside a translation, whichever comes first.

    `known` is from `find_markers`, and `differ` tells whether two texts' languages do.
    """
    if not known and not (_holds(lower := text.lower(), _ORIGINAL) and _holds(lower, _TRANSLATED)):
        return []
    markers = _markers(text)
    # One marker alone may be a writer's remark, unless many texts have it.
    if len({translated for _, translated in markers}) == 1:
        markers = [(marker, kind) for marker, kind in markers if _key(marker) in known]
    if not markers:
        return []
    edges = [0, *(edge for marker, _ in markers for edge in marker.span()), len(text)]
    parts = [
        [found.span() for found in _PARAGRAPH.finditer(text, start, end)]
        for start, end in zip(edges[::2], edges[1::2], strict=True)
    ]
    kinds = [translated for _, translated in markers]
    spans = {marker.span() for marker, _ in markers if any(kinds)}
    pairs = {n for n in range(1, len(kinds), 2) if kinds[n] != kinds[n - 1]}
    for n, (marker, translated) in enumerate(markers):
        before, after = parts[n] or (parts[n - 1] if n in pairs else []), parts[n + 1]
        if not before or not after or n + 1 in pairs:
            continue
        # A note at the end of a paragraph introduces nothing: another column follows.
        is_last = "\n" not in text[before[-1][1] : marker.start()]
        if n not in pairs and is_last and text.count("\n", marker.end(), after[0][0]) > 1:
            continue
        # An original has as many paragraphs as its translation. Others are another column's.
        original, translation = (before[::-1], after) if translated else (after, before[::-1])
        original, nearest = original[: len(translation)], text[slice(*translation[0])]
        if n not in pairs or not parts[n]:
            original = [span for span in original if differ(text[slice(*span)], nearest)]
        spans.update([marker.span(), *original] if original else [])
    return sorted(spans)


def _markers(text: str) -> list[tuple[regex.Match[str], bool]]:
    """What may be a marker, and whether it marks a translation and not an original."""
    if not _holds(text.lower(), _TRANSLATED + _ORIGINAL):
        return []
    markers = []
    for found in _MARKER.finditer(text):
        words = found[0].lower()
        is_short = len(regex.findall(r"\w+", words)) <= _MOST_WORDS_OF_ORIGINAL
        if (translated := _holds(words, _TRANSLATED)) or (is_short and _holds(words, _ORIGINAL)):
            markers.append((found, translated))
    return markers


def _holds(text: str, strings: Sequence[str]) -> bool:
    """Many times as fast as a pattern of alternatives."""
    for string in strings if text else ():  # noqa: SIM110 (`any` takes twice as long)
        if string in text:
            return True
    return False


def _key(marker: regex.Match[str]) -> str:
    return hash_name(templates(marker[0])[1])
