"""SPSS, Stata, RIS and Web of Science."""

import io
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from supertopics.core.errors import InputError
from supertopics.tables import limits, read_corpus, read_corpus_batches
from supertopics.tables.formats import statistics_files

ANSWERS = [f"Très bon, answer {n}" for n in range(12)]
SURVEY = pd.DataFrame({"q1": ANSWERS, "q2": [1, 2, 3] * 4, "q3": [1, 2, 3, 4, 5, 2] * 2})
CAPTIONS = {"q2": {1: "Billing", 2: "Login", 3: "Other"}, "q3": {1: "Poor", 5: "Great"}}


@pytest.fixture(params=["a.sav", "a.dta"])
def survey(request, tmp_path, monkeypatch):
    # A process takes seconds to start, so only the tests without this fixture use a real one.
    monkeypatch.setattr(statistics_files, "ProcessPoolExecutor", lambda **_: ThreadPoolExecutor(1))
    path = tmp_path / request.param
    about = {"variable_value_labels": CAPTIONS, "column_labels": ["What happened?", "Team", "How?"]}
    if path.suffix == ".dta":
        pyreadstat.write_dta(SURVEY, path, **about)
    else:
        pyreadstat.write_sav(SURVEY, path, **about)
    return path


def test_value_labels_are_classes_unless_they_caption_a_scale(survey):
    def target(name, task="auto"):
        corpus = read_corpus(survey, text="What happened?", target=name, task=task)
        assert corpus.texts == ANSWERS
        return corpus.target.values.tolist()

    assert target("team") == ["Billing", "Login", "Other"] * 4
    assert target("q2", "number") == SURVEY["q2"].tolist()
    assert target("q3") == SURVEY["q3"].tolist()


def test_declared_missing_values_are_unlabelled(tmp_path):
    frame = pd.DataFrame({"text": ANSWERS[:4], "score": [1.5, 2.5, 3.5, 42]})
    pyreadstat.write_sav(frame, tmp_path / "a.sav", missing_ranges={"score": [42]})
    frame = frame.assign(score=pd.Series([1.5, 2.5, 3.5, "a"], dtype=object))
    pyreadstat.write_dta(frame, tmp_path / "a.dta", missing_user_values={"score": ["a"]})
    for path in tmp_path.iterdir():
        values = read_corpus(path, text="text", target="score").target.values
        np.testing.assert_array_equal(values, [1.5, 2.5, 3.5, np.nan])


@pytest.mark.parametrize("kept", [0, 0.85])
def test_a_survey_that_is_cut_short_is_named(survey, kept):
    survey.write_bytes(survey.read_bytes()[: int(kept * survey.stat().st_size)])
    with pytest.raises(InputError, match=f"{survey.name} is empty or damaged"):
        read_corpus(survey, text="q1")


def test_a_crash_of_the_reader_is_an_error(saved, monkeypatch):
    monkeypatch.setattr(pyreadstat, "read_sav", lambda *_, **__: os._exit(1))
    with pytest.raises(InputError, match=r"a\.sav is empty or damaged"):
        read_corpus(saved(b"$FL2", "a.sav"))


@pytest.mark.parametrize("limit", ["MAX_CELLS", "MAX_WHOLE_FILE_BYTES"])
def test_a_survey_beyond_a_limit(survey, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 10)
    with pytest.raises(InputError, match="limit of"):
        read_corpus(survey, text="q1")


def ris(abstracts, wrap="\n"):
    record = (
        "TY  - JOUR\nAU  - Lee, A\nAB  - {}\nKW  - sleep\nKW  - topic {}\nPY  - {}///\nER  -\n\n"
    )
    return "".join(
        record.format(wrap.join(lines), n % 2, 2010 + n) for n, lines in enumerate(abstracts)
    )


def wos(abstracts):
    record = "PT J\nAU Lee, A\n   Roy, B\nAB {}\nDE sleep;\n   topic {}\nPY {}\nER\n\n"
    body = (
        record.format("\n   ".join(lines), n % 2, 2010 + n) for n, lines in enumerate(abstracts)
    )
    return f"FN Clarivate Analytics Web of Science\nVR 1.0\n{''.join(body)}EF\n"


LINES = st.lists(
    st.sampled_from(["A study, in 3 parts;", "ER visits rose", "x - y", '"é"']), min_size=1
)


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(
    abstracts=st.lists(LINES, min_size=3, max_size=5),
    form=st.sampled_from([ris, wos, lambda lines: "Provider: A library\n\n" + ris(lines, "\n  ")]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_references_however_they_were_saved(abstracts, form, line_end, encoding):
    source = io.BytesIO(form(abstracts).replace("\n", line_end).encode(encoding))
    corpus = read_corpus(source, text="AB", target="PY")
    assert corpus.texts == [" ".join(lines) for lines in abstracts]
    assert corpus.target.values.tolist() == list(range(2010, 2010 + len(abstracts)))


@pytest.mark.parametrize(("form", "keywords"), [(ris, "KW"), (wos, "DE")])
def test_tags_answer_to_their_names_and_keywords_are_labels(saved, form, keywords):
    path = saved(form([["One"], ["Two"]]), "export.txt")
    assert [b.texts for b in read_corpus_batches(path, text="AB", batch_rows=1)] == [
        ["One"],
        ["Two"],
    ]
    corpus = read_corpus(path, text="abstract", target=keywords, task="multilabel")
    assert corpus.target.values.tolist() == [["sleep", "topic 0"], ["sleep", "topic 1"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [("", "no RIS"), (ris([["One"], ["Two"]])[:-12], "2 records begin, but only 1 end")],
)
def test_bad_references_are_named(saved, content, message):
    with pytest.raises(InputError, match=rf"refs\.ris .*{message}"):
        read_corpus(saved(content, "refs.ris"), text="AB")
