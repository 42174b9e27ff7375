"""What counts as a word, in many scripts and through all sorts of clutter."""

import re
import sys
import time

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from supertopics.core.errors import MissingExtraError
from supertopics.text import Vectorizer, text_fingerprints
from supertopics.text.cleaning.characters import clean
from supertopics.text.cleaning.rules import TextRules
from supertopics.text.tokens import tokenizer as tokenizing
from supertopics.text.tokens.streams import read_streams
from supertopics.text.tokens.tokenizer import Tokenizer


def terms_in(text, language="en", **options):
    vectorizer = Vectorizer(language=language, phrases="none", **options).fit([text])
    terms = vectorizer.get_feature_names_out()
    (stream,) = read_streams([text], vectorizer.rules(), vectorizer.stop_list())
    return " ".join(terms[column] for column in vectorizer._counter.match(stream) if column >= 0)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<p class='x'>Cold</p><br/>soup&nbsp;&amp; caf&eacute;", "cold soup café"),
        ("\x1b[1;32mcold\x1b[0m soup", "cold soup"),
        ("&lt;br&gt;soup <!-- hidden --><style>p {color: red}</style>", "soup"),
        (
            "price <cost and profit> loss, tea < milk > juice",
            "price cost profit loss tea milk juice",
        ),
        ("the <script> element broke", "element broke"),
        ("visit https://example.com/a?b=c, www.example.org or example.com/help", "visit"),
        ("write to first.last@example.co.uk today", "write today"),
        ("paid {$100.00} on XX/XX/XXXX to XXXX1234 [REDACTED] [Name removed] Exxon", "paid exxon"),
        (r"cold\nsoup\r\nbread\tbutter", "cold soup bread butter"),
        ("401k mp3 covid19 COVID-19 2024 3.5 21st 1990s", "401k mp3 covid19 covid-19"),
        ("I don’t, it isn't, we cannot, they didnt, do n't", "not not not not not"),
        ("the bank's fee, the banks' fees, we've paid", "bank fee banks fees paid"),
        ("long-term e-mail from AT&T in the U.S.", "long term e-mail at&t u.s"),
        ("ＷｉＦｉ ofﬁce hy\xadphen cafe\u0301 snake_case", "wifi office hyphen café snake_case"),
    ],
)
def test_english_words(text, expected):
    assert terms_in(text) == expected


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("de", "Die Straße ist nicht gut", "straße nicht gut"),
        ("fr", "L’hôtel qu'il a n'est pas bon, est-ce l'état ?", "hôtel ne pas bon état"),
        ("it", "La colazione dell'albergo non è buona", "colazione albergo non buona"),
        ("tr", "İstanbul'da IŞIK iyi değil", "istanbul ışık iyi değil"),
        ("hi", "यह कमरा अच्छा नहीं है।", "कमरा अच्छा नहीं"),
        ("ar", "الفُنْدُقُ لَيْسَ في الفنـدق", "الفندق ليس الفندق"),
        ("ru", "Это не хороший дом", "не хороший дом"),
        ("ko", "배송이 느리고 배송은 안 좋아요", "배송 느리고 배송 안 좋아요"),
        ("zh", "酒店的房间不错，wifi很差，服务好", "酒店 房间 不错 wifi 差 服务 好"),
    ],
)
def test_other_languages(language, text, expected):
    assert terms_in(text, language) == expected


def test_japanese_words_are_in_dictionary_form_and_keep_their_negation():
    pytest.importorskip("fugashi")
    assert terms_in("この部屋の食事は美味しくなかったです", "ja") == "部屋 食事 美味しい ない"


def test_thai_is_segmented():
    pytest.importorskip("icu4py")
    assert terms_in("อาหารอร่อยมากแต่บริการไม่ดี", "th") == "อาหาร อร่อย บริการ ไม่ ดี"


def test_japanese_without_its_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "fugashi", None)
    monkeypatch.delattr(tokenizing._per_thread, "tagger", raising=False)
    with pytest.raises(MissingExtraError, match=r"pip install.*japanese"):
        terms_in("この部屋", "ja")


def test_default_stop_list_keeps_judgements_and_content_words():
    kept = "good great best problem not computer research bill interest fire"
    assert terms_in(f"it is really just the {kept}") == kept


def test_own_stop_words_replace_or_extend_the_list():
    text = "The Café is cold, best regards"
    assert terms_in(text, stop_words=None) == "the café is cold best regards"
    assert terms_in(text, stop_words=["CAFÉ"]) == "the is cold best regards"
    assert terms_in(text, extra_stop_words=["cold", "Best regards"]) == "café"


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.text(st.sampled_from("abnotIİé'’-_.,!@/<>& \n1x好\u0301") | st.characters(), max_size=40))
@example("www. MAILTO: (www.) mailto:a")
def test_the_fast_path_finds_the_same_words(text):
    tokenizer, cleaned = Tokenizer(["en", "fr"]), clean(text)
    (stream,) = read_streams([cleaned], TextRules(tokenizer), set(), cleaned=True)
    chunks = re.finditer(r"\S+|\n\n", cleaned)
    plain = [
        (chunk.start() + start, chunk.start() + end, word)
        for chunk in chunks
        for start, end, word in tokenizer._split(chunk[0])
    ]
    assert tokenizer.words(cleaned) == plain
    assert [stream.words[token] for token in stream.tokens] == [*(word for *_, word in plain), ""]


@pytest.mark.parametrize(
    "unit", ["a", "<a ", "<a b=", "<!--", "<script>", "a@", "a-", "[", " ", "\u0301\u0316"]
)
def test_no_cell_takes_quadratic_time(unit):
    vectorizer = Vectorizer(language="en").fit(["soup"])
    cell = f"soup \n{unit * (60_000 // len(unit))} soup"
    start = time.process_time()
    assert vectorizer.transform([cell]).sum() == 2
    text_fingerprints([cell])
    assert time.process_time() - start < 1.5
