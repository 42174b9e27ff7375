"""Scales in words, with captions or with value labels, and the answers that are off them."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from supertopics.core.errors import InputError, collecting_warnings
from supertopics.tables import ReadOptions, TargetCells, read_corpus, read_corpus_batches
from supertopics.tables.formats import statistics_files

NAN = np.nan
AGREE = ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree"]
# Languages of which the library has no word.
FINNISH = [
    *("Täysin eri mieltä", "Jokseenkin eri mieltä", "Siltä väliltä"),
    *("Jokseenkin samaa mieltä", "Täysin samaa mieltä"),
]
HUNGARIAN = ["Elégtelen", "Elégséges", "Közepes", "Jó", "Jeles"]


def read(values, name="q5", task="auto", texts=None, **options):
    frame = pd.DataFrame({"text": texts or "Some words", name: pd.Series(values, dtype=object)})
    with collecting_warnings(silent=True) as warnings:
        corpus = read_corpus(
            frame, text="text", target=name, task=task, options=ReadOptions(**options)
        )
    return corpus.target, " ".join(map(str, [*corpus.notes, *warnings]))


def wave(values, fitted, known=()):
    """As `track` reads it, with the scale as a model's file stores it."""
    cells = TargetCells(["rating"])
    frame = pd.DataFrame({"text": "Some words", "rating": values})
    list(read_corpus_batches(frame, text="text", target=cells))
    options = ReadOptions(scale=json.loads(json.dumps(fitted.scale)))
    return cells.parse_latest(fitted.task, options, [], known).values.tolist()


def repeated(counts):
    return [value for value, count in counts.items() for _ in range(count)]


def written(ratings, top, seed=0):
    """Texts that are warmer the higher the rating is. None is a writer of any mood."""
    rng = np.random.default_rng(seed)
    moods = [rating for rating in ratings if rating is not None]
    return [
        " ".join(
            f"{'good' if rng.random() < mood / top else 'bad'}{rng.integers(5)}" for _ in range(8)
        )
        for mood in (rng.choice(moods) if rating is None else rating for rating in ratings)
    ]


@pytest.fixture(params=["sav", "dta"])
def survey(request, tmp_path, monkeypatch):
    monkeypatch.setattr(statistics_files, "ProcessPoolExecutor", lambda **_: ThreadPoolExecutor(1))

    def save(values, labels):
        path = tmp_path / f"a.{request.param}"
        frame = pd.DataFrame({"text": "Some words", "rating": values, "other": values[::-1]})
        write = getattr(pyreadstat, f"write_{request.param}")
        write(frame, path, variable_value_labels={"rating": labels, "other": labels})
        return read_corpus(path, text="text", target="rating", controls=["other"])

    return save


@pytest.mark.parametrize(
    "scale",
    [
        "|".join(AGREE),
        "Disagree|Neutral|Agree",
        "Strongly disagree|Somewhat disagree|Somewhat agree|Strongly agree",
        "Strongly disagree|Disagree|Slightly disagree|Neutral|Slightly agree|Agree|Strongly agree",
        "Very unsatisfied|Unsatisfied|Neither satisfied nor unsatisfied|Satisfied|Very satisfied",
        "Not at all likely|Slightly likely|Moderately likely|Very likely|Extremely likely",
        "Not at all satisfied|Not very satisfied|Fairly satisfied|Very satisfied",
        "Not at all|A little|Somewhat|Very much",
        "Poor|Fair|Good|Very good|Excellent",
        "Poor|Fair|Good|Excellent",
        "Terrible|Poor|Average|Very Good|Excellent",
        "Very poor|Poor|Neither good nor poor|Good|Very good",
        "Never|Rarely|Sometimes|Often|Always",
        "Never|Sometimes|Usually|Always",
        "Never|Once a month|Once a week|Daily",
        "Very low|Low|Medium|High|Very high",
        "Definitely not|Probably not|Might or might not|Probably yes|Definitely yes",
        "Definitely not|Probably not|Not sure|Probably|Definitely",
        "Strongly disagree|Disagree|Unsure|Agree|Strongly agree",
        "Disagree strongly|Disagree a little|Neutral; no opinion|Agree a little|Agree strongly",
        "Stimme überhaupt nicht zu|Stimme eher nicht zu|Teils/teils|Stimme eher zu|Stimme voll zu",
        "Sehr unzufrieden|Unzufrieden|Weder noch|Zufrieden|Sehr zufrieden",
        "Pas du tout d’accord|Plutôt pas d'accord|Plutôt d'accord|Tout à fait d'accord",
        "Pas du tout satisfait(e)|Peu satisfait(e)|Satisfait(e)|Très satisfait(e)",
        "Muy en desacuerdo|En desacuerdo|Ni de acuerdo ni en desacuerdo|De acuerdo|Muy de acuerdo",
        "Nada satisfecho/a|Poco satisfecho/a|Bastante satisfecho/a|Muy satisfecho/a",
        "Péssimo|Ruim|Regular|Bom|Ótimo",
        "Discordo totalmente|Discordo|Não concordo nem discordo|Concordo|Concordo totalmente",
        "Per niente|Poco|Abbastanza|Molto",
        "Helemaal mee oneens|Mee oneens|Neutraal|Mee eens|Helemaal mee eens",
        "Zdecydowanie się nie zgadzam|Raczej się nie zgadzam|Raczej się zgadzam|Zgadzam się",
        "Очень плохо|Плохо|Нормально|Хорошо|Отлично",
        "Sangat tidak puas|Tidak puas|Netral|Puas|Sangat puas",
        "非常不满意|不满意|一般|满意|非常满意",
        "不満|やや不満|どちらともいえない|やや満足|満足",
        "매우 불만족|불만족|보통|만족|매우 만족",
    ],
)
def test_a_worded_scale_is_a_number_from_one(scale):
    words = scale.split("|")
    answers = [*words[::-1], "Don't know", "NULL"] * 4
    target, notes = read(answers)
    np.testing.assert_array_equal(target.values, [*range(len(words), 0, -1), NAN, NAN] * 4)
    assert f"{words[0]!r} = 1, {words[1]!r} = 2" in notes
    np.testing.assert_array_equal(read(answers, task="number")[0].values, target.values)
    assert set(read(answers, task="class")[0].classes) == {*words, "Don't know"}


@pytest.mark.parametrize(
    "spelt",
    [
        "Rated {} out of 5 stars".format,
        "{},0 von 5 Sternen".format,
        lambda n: ("★" * n).ljust(5, "☆"),
        lambda n: "⭐\ufe0f" * n,
    ],
)
def test_stars_are_numbers(spelt):
    stars = [1, 2, 3, 4, 5, 5] * 5
    target, notes = read(list(map(spelt, stars)))
    assert (target.task, target.values.tolist()) == ("number", stars)
    assert "mislead" not in notes


def test_not_sure_is_no_second_midpoint():
    assert np.isnan(read([*AGREE, "Not sure"] * 4)[0].values[-1])


def test_what_else_stands_among_the_words_of_a_scale():
    target, notes = read([*AGREE, "Haven't been yet"] * 20 + ["AGREE ", "Agre"])
    np.testing.assert_array_equal(target.values, [1, 2, 3, 4, 5, NAN] * 20 + [4, NAN])
    assert "'Agre' (row 122)" in notes
    no_second = [AGREE[0], *AGREE[2:]]
    assert read(no_second * 3)[0].values.tolist() == [1, 3, 4, 5] * 3
    ends = ["Not at all likely", *range(1, 10), "Extremely likely"]
    assert read(ends * 3)[0].values.tolist() == list(range(11)) * 3


@pytest.mark.parametrize(
    "names",
    [
        ["negative", "neutral", "positive"],
        ["Low", "Medium", "High"],
        ["Good", "Bad", "Fair", "Spam"],
        ["Poor", "Fair", "Average", "Good"],
        ["Yes", "No", "Don't know"],
        ["Support", "Sales", "Billing", "Unknown"],
        ["1 - North region", "2 - South region", "3 - East region", "4 - West region"],
    ],
)
def test_names_stay_classes(names):
    assert read(names * 4)[0].values.tolist() == names * 4


def test_any_words_can_be_given_as_a_scale():
    assert read(["Low", "High", "Medium"], task="number")[0].values.tolist() == [1, 3, 2]
    with pytest.raises(InputError, match="--scale"):
        read(HUNGARIAN, task="number")
    assert read(HUNGARIAN, scale=",".join(HUNGARIAN))[0].values.tolist() == [1, 2, 3, 4, 5]
    assert read(AGREE, scale=AGREE[::-1])[0].values.tolist() == [5, 4, 3, 2, 1]
    assert read(["no", "weekly"], scale="no=0,weekly=52")[0].values.tolist() == [0, 52]
    with pytest.raises(InputError, match="none of the answers"):
        read(HUNGARIAN, scale="a,b,c")
    assert np.isnan(read(["1 - Poor", "2", "3", "4 - Other"], "rating", missing=4)[0].values[3])
    with pytest.raises(InputError, match="--scale must be"):
        ReadOptions(scale="a=1,b=x")


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    form=st.sampled_from(
        ["{n} = {c}", "{n} - {c}", "{n} ({c})", "{c} - {n}", "{c} ({n})", "{n}. {c}", "{n} {c}",
         "{c} {n}", "({n}) {c}", "{n}: {c}", "{n}\n{c}", "{c}={n}", "{n}–{c}"]
    ),
    ends=st.sampled_from([(0, 10), (1, 5), (1, 7), (1, 10)]),
    captions=st.sampled_from([("Not likely", "Very likely"), ("Huono", "Hyvä"), ("差", "好")]),
    code=st.sampled_from([None, 98, 99]),
)  # fmt: skip
def test_captions_on_the_ends_in_any_shape(form, ends, captions, code):
    named = dict(zip(ends, captions, strict=True)) | {code: "En osaa sanoa"}
    scale = list(range(ends[0], ends[1] + 1))
    cells = [
        form.format(n=n, c=named[n]) if n in named else str(n)
        for n in [*scale, code]
        if n is not None
    ]
    np.testing.assert_array_equal(read(cells * 3)[0].values, (scale + [NAN] * bool(code)) * 3)


@pytest.mark.parametrize("words", [AGREE, AGREE[::-1], FINNISH])
def test_captions_on_every_point(words):
    cells = [f"{n} - {word}" for n, word in enumerate([*words, "Ei kokemusta"], 1)]
    np.testing.assert_array_equal(read(cells * 3)[0].values, [1, 2, 3, 4, 5, NAN] * 3)


@pytest.mark.parametrize(
    ("scale", "labels", "off"),
    [
        (range(1, 6), {1: "Huono", 5: "Hyvä"}, {6: "En osaa sanoa"}),
        (range(1, 6), {1: "Huono", 3: "Keski", 5: "Hyvä"}, {0: "Ei koske", 6: "En tiedä"}),
        (range(1, 6), {}, {6: "En osaa sanoa"}),
        (range(1, 6), {}, {0: "Ei koske"}),
        (range(11), {0: "Ei", 10: "Kyllä"}, {11: "En osaa sanoa"}),
        (range(11), {0: "Ei", 10: "Kyllä"}, {-1: "Ei koske", -2: "En tiedä", 77: "Ei vastaa"}),
        (range(1, 6), dict(enumerate(FINNISH, 1)), {6: "En osaa sanoa"}),
        (range(1, 6), dict(enumerate(FINNISH, 1)), {0: "Ei koske minua"}),
        (range(1, 6), dict(enumerate(HUNGARIAN, 1)), {7: "Nem tudja"}),
        (range(1, 5), dict(enumerate(HUNGARIAN[:4], 1)), {8: "Nem tudja", 9: "Nincs válasz"}),
        (range(1, 6), dict(enumerate(HUNGARIAN, 1)), {6: "Weiß nicht"}),
        (range(1, 5), {1: "Poor", 2: "Fair", 3: "Good", 4: "Excellent"}, {5: "Have not tried it"}),
        (range(18, 60), {}, {-1: "Ei vastaa", 999: "En tiedä"}),
        (range(11), {0: "Ei yhtään", 10: "10 tai enemmän"}, {}),
        (range(1, 8), {1: "Huono", 2: "Heikko", 6: "Hyvä", 7: "Loistava"}, {}),
        (range(1, 7), dict(enumerate([*HUNGARIAN, "Kitűnő"], 1)), {}),
        (range(-2, 3), dict(enumerate(HUNGARIAN, -2)), {9: "Nem tudja"}),
        (range(0, 101, 25), dict(zip(range(0, 101, 25), HUNGARIAN, strict=True)), {999: "Nincs"}),
        (range(1, 6), dict(enumerate([*AGREE[:2], "Not sure", *AGREE[3:]], 1)), {}),
        ([1, 2, 3, 5], dict(enumerate(HUNGARIAN, 1)), {}),
    ],
)
def test_a_value_label_off_the_scale_is_no_answer(survey, scale, labels, off):
    corpus = survey([*scale, *off] * 3, labels | off)
    expected = [*scale, *[NAN] * len(off)] * 3
    np.testing.assert_array_equal(corpus.target.values, expected)
    assert all(label in " ".join(map(str, corpus.notes)) for label in off.values())
    if len(labels) < len(scale):
        np.testing.assert_array_equal(corpus.controls["other"], expected[::-1])


FIVE = {1: 30, 2: 50, 3: 90, 4: 120, 5: 80}


@pytest.mark.parametrize(
    ("scale", "codes", "name"),
    [
        (FIVE, {7: 20}, "rating"),
        (FIVE, {7: 20, 99: 9}, "rating"),
        (FIVE, {11: 1, 33: 1, 55: 1}, "q5"),
        (FIVE, {-9: 1}, "rating"),
        (FIVE, {0: 20, 6: 9}, "Rating (1-5)"),
        ({1: 30, 2: 50, 3: 90, 4: 120}, {9: 20}, "rating"),
        ({1: 30, 2: 50, 3: 90}, {-1: 20}, "rating"),
        (FIVE | {6: 50, 7: 40}, {9: 20}, "rating"),
        (dict.fromkeys(range(11), 20), {-1: 9, -2: 9, 96: 3}, "nps"),
    ],
)
def test_codes_apart_from_the_scale_are_left_out(scale, codes, name):
    target, notes = read(repeated(scale | codes), name)
    np.testing.assert_array_equal(target.values, repeated(scale) + [NAN] * sum(codes.values()))
    assert "--missing none" in notes


@pytest.mark.parametrize(
    ("scale", "codes"),
    [({1: 255, 2: 135, 3: 71, 4: 8}, {6: 3, 7: 28}), (FIVE, {6: 40}), (FIVE, {0: 40})],
)
def test_codes_next_to_the_scale_are_told_by_their_texts(scale, codes):
    texts = written(repeated(scale) + [None] * sum(codes.values()), 5)
    target, _ = read(repeated(scale | codes), "rating", texts=texts)
    np.testing.assert_array_equal(target.values, repeated(scale) + [NAN] * sum(codes.values()))


def test_a_hole_in_the_scale_that_the_texts_do_not_explain_stops_the_fit():
    values = repeated({1: 255, 2: 135, 3: 71, 4: 8, 6: 3, 7: 28})
    with pytest.raises(InputError, match="--missing '6,7'"):
        read(values, "rating")
    assert read(values, "rating", missing="none")[0].labelled.all()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("counts", "name"),
    [
        ({1: 250, 2: 130, 3: 60, 4: 20, 5: 4, 7: 2}, "rating"),
        ({1: 200, 2: 60, 3: 20, 4: 8, 5: 4, 6: 3, 7: 40}, "rating"),
        ({1: 2, 2: 1, 3: 4, 5: 20, 6: 90, 7: 200}, "rating"),
        ({0: 40, 1: 5} | {2: 30, 3: 60, 4: 90, 5: 100}, "rating"),
        ({0: 20, 2: 1, 3: 2, 5: 9, 6: 9, 7: 30, 8: 60, 9: 80, 10: 200}, "nps"),
        (FIVE | {7: 20}, "number of visits"),
        (FIVE | {9: 20, 99: 5}, "price"),
        (FIVE | {7: 20}, "days"),
    ],
)
def test_skewed_scales_counts_and_prices_keep_every_value(counts, name, seed):
    values = repeated(counts)
    for texts in (None, written(values, max(counts), seed)):
        assert read(values, name, texts=texts)[0].values.tolist() == values


def test_typos_leave_a_scale_a_number():
    scale = repeated({3: 145, 0: 95, 2: 40, 4: 35, -3: 28, -2: 23, -1: 12, 1: 8, -4: 8, -6: 1})
    target, notes = read(["-o", "A", *scale])
    np.testing.assert_array_equal(target.values, [NAN, NAN, *scale])
    assert "'-o' (row 1), 'A' (row 2)" in notes
    assert read(["05", *repeated(FIVE)])[0].values.tolist() == [5, *repeated(FIVE)]


@pytest.mark.parametrize(("scale", "name"), [(range(1, 11), "nps"), ([-2, -1, 1, 2], "score")])
def test_a_scale_whose_zeros_may_be_blank(scale, name):
    assert "--fill-blanks 0" in read([*scale, None] * 9, name)[1]
    assert "--fill-blanks" not in read([*scale, 0, None] * 9, name)[1]


@pytest.mark.parametrize("null", ["NA", "NULL", "null", "NaN", "<NA>", "N/A", "\\N", "#N/A", "."])
def test_a_program_s_null_is_no_label(null):
    assert read(["Billing", "HR", "Login", null] * 3)[0].values[3] is None
    assert read(["YES", "NO", null] * 3, task="class")[0].values[2] is None
    assert read(["a|b", "b", null] * 3)[0].values[2] is None


def test_a_null_that_is_a_label():
    for names in (["NA", "EMEA", "APAC"], ["+", "-", "0"], ["None", "Mild", "Severe"]):
        assert read(names * 3)[0].values.tolist() == names * 3
    assert read(["a", "b", "NULL"], missing="none")[0].labelled.all()


def test_a_later_wave_is_read_as_the_fit_was():
    seven = [*AGREE[:2], "Somewhat disagree", AGREE[2], "Somewhat agree", *AGREE[3:]]
    assert wave(AGREE, read(seven * 2)[0]) == [1, 2, 4, 6, 7]
    assert wave(["agree"], read(AGREE * 2)[0]) == [4]
    assert wave(AGREE, read(AGREE[:4] * 2)[0]) == [1, 2, 3, 4, 5]
    assert wave(AGREE, read((AGREE[:2] + AGREE[3:]) * 2)[0]) == [1, 2, 2.5, 3, 4]
    coded = read(repeated(FIVE | {7: 20}), "rating")[0]
    np.testing.assert_array_equal(wave([7, 7, 1], coded), [NAN, NAN, 1])
    np.testing.assert_array_equal(wave([1, 2, 3, 5, 6], coded), [1, 2, 3, 5, NAN])
    nine = read(list(range(1, 10)) * 9, "rating")[0]
    assert wave(repeated(FIVE | {9: 20}), nine) == repeated(FIVE | {9: 20})
    classes = read(["NA", "EU", "APAC"])[0]
    assert wave(["NA", "NULL"], classes, known=classes.classes) == ["NA", None]


@pytest.mark.parametrize(
    ("form", "value", "day"),
    [
        *((form, 13_931_308_800, "2024-04-01") for form in ("QYR8", "MOYR8", "WKYR10")),
        ("%tm", 771, "2024-04-01"),
        ("%tmCCYY-NN", -1, "1959-12-01"),
        ("%-tq", 257, "2024-04-01"),
        ("%th", 129, "2024-07-01"),
        ("%tw", 3329, "2024-01-08"),
        ("%ty", 2024, "2024-01-01"),
        ("%tdDD/NN/CCYY", 23467, "2024-04-01"),
        ("%tcDDmonCCYY_HH:MM", 23467 * 86_400_000, "2024-04-01"),
    ],
)
def test_periods_arrive_as_dates(tmp_path, monkeypatch, form, value, day):
    monkeypatch.setattr(statistics_files, "ProcessPoolExecutor", lambda **_: ThreadPoolExecutor(1))
    ending = "dta" if "%" in form else "sav"
    path, write = tmp_path / f"a.{ending}", getattr(pyreadstat, f"write_{ending}")
    frame = pd.DataFrame({"text": ["One", "Two"], "t": float(value), "gaps": [value, None]})
    write(frame, path, variable_format={"t": form, "gaps": form})
    corpus = read_corpus(path, text="text", time="t", segments=["gaps"])
    assert (corpus.times == np.datetime64(day)).all()
    assert corpus.segments["gaps"].tolist() == [day, "(blank)"]
