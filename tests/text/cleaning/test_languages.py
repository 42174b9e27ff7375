import pytest

from supertopics.core.errors import InputError
from supertopics.text import Vectorizer
from supertopics.text.cleaning import languages

SENTENCES = {
    "en": "The food was cold and the waiter was very slow",
    "de": "Das Essen war kalt und der Kellner war sehr langsam",
    "nl": "Het eten was niet goed en de bediening is traag",
    "fr": "Le repas était froid et le serveur était très lent",
    "es": "La comida no era buena y el servicio fue muy lento",
    "pt": "A comida não estava boa e o serviço foi muito lento",
    "ru": "Еда была холодной, а официант очень медленным",
    "hi": "खाना ठंडा था और कमरा बहुत गंदा था",
    "zh": "房间很干净，但是服务不好",
}


@pytest.mark.parametrize("code", SENTENCES)
def test_one_sentence_is_enough(code):
    vectorizer = Vectorizer().fit([SENTENCES[code]])
    assert vectorizer.language_ == code
    assert "detected" in str(vectorizer.notes()[0])


def test_a_mixed_corpus_gets_both_stop_lists():
    vectorizer = Vectorizer(phrases="none").fit([SENTENCES["en"]] * 7 + [SENTENCES["de"]] * 3)
    assert vectorizer.language_ == "en"
    assert "English (70%), German (30%)" in str(vectorizer.notes()[0])
    assert set(vectorizer.vocabulary_) == {
        *("food", "cold", "waiter", "slow", "essen", "kalt", "kellner", "langsam")
    }


def test_a_stray_text_does_not_bring_its_language():
    vectorizer = Vectorizer().fit(["War is not the answer"] * 30 + [SENTENCES["de"]])
    assert "German" not in str(vectorizer.notes()[0])
    assert "war" in vectorizer.vocabulary_


def test_a_neighbour_among_terse_english_is_found():
    english = [SENTENCES["en"], "The service is good in this hotel"] * 7 + ["Cold food"] * 6
    assert list(languages.detect_languages(english + [SENTENCES["nl"]] * 5)) == ["en", "nl"]
    assert languages.detect_languages(english) == {"en": 1.0}


def test_texts_too_short_to_tell_have_no_vote():
    short = ["na", "none", "NA NA", "idk", "No", "N/A N/A", "nil", "ne", "da"]
    english = ["Parking is a hassle again.", "Reception staff was kind.", SENTENCES["en"]]
    assert languages.detect_languages(english * 5 + short * 4) == {"en": 1.0}


def test_damage_hides_no_language():
    assert languages.detect_languages([SENTENCES["ru"].encode().decode("cp437")]) == {"ru": 1.0}


def test_a_few_bilingual_texts_do_not_hide_the_second_language():
    both = f"{SENTENCES['en']} and this is what they said: {SENTENCES['es']}"
    texts = [SENTENCES["en"]] * 60 + [SENTENCES["es"]] * 24 + [both] * 3
    assert list(languages.detect_languages(texts)) == ["en", "es"]


def test_codes_are_not_taken_for_a_language():
    vectorizer = Vectorizer().fit([f"w{i} w{i + 1} q{i % 7}" for i in range(50)])
    assert vectorizer.language_ == "en"
    assert "assumed" in str(vectorizer.notes()[0])


@pytest.mark.parametrize("name", ["de", "German", " GERMAN ", "de-AT", "de_CH"])
def test_a_language_is_named_or_coded(name):
    assert Vectorizer(language=name).fit(["Essen"]).language_ == "de"


def test_a_misspelt_language_gets_a_suggestion():
    with pytest.raises(InputError, match=r"language='germn'.*'german'"):
        Vectorizer(language="germn").fit(["Essen"])


def test_a_language_without_a_stop_list_says_so():
    assert "no stop list" in str(Vectorizer(language="ta").fit(["உணவு நன்றாக"]).notes()[0])


def test_plain_english_needs_no_model(monkeypatch):
    monkeypatch.setattr(languages, "_identifier", None)
    assert languages.detect_languages([SENTENCES["en"]] * 30 + [SENTENCES["de"]]) == {"en": 1.0}
