"""What a note shows of a cell that may hold a text is a quote, which it can do without."""

import zipfile
from pathlib import Path

import pytest

import supertopics as st
from supertopics.tables import read_corpus

SECRET = "Okonkwo was rude"
ROWS = "".join(f"{n},The soup number {n} was cold today,{n % 5 + 1}\n" for n in range(60))
TABLE = f"id,text,stars\n{ROWS}"
AGREE = ("Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree")
WORDED = "id,text,stars\n" + "".join(f"{n},Soup {n} was cold,{AGREE[n % 5]}\n" for n in range(60))
CODED = "id,text,class\n" + "".join(f"{n},Soup {n} was cold,{n % 3 * 11}\n" for n in range(60))


@pytest.mark.parametrize(
    ("content", "code", "rest"),
    [
        (f"{SECRET}\n\n{TABLE}", "title", "Set aside 1 line above the data, from line 1. --"),
        (f"{TABLE}\n{SECRET}\n", "footer", "Set aside line 63 below the table."),
        (f"{TABLE}61,Cold,{SECRET}\n", "not_numbers", "no number in 1 row, taken as unlabelled."),
        (TABLE + f"{SECRET},Cold,2\n" * 2, "repeated_ids", "Some ids occur more than once."),
        (f"{CODED}61,Cold,{SECRET}\n", "words_among_codes", "Kept the words as classes beside"),
        (WORDED + f"61,Cold,{SECRET}\n62,Hot,{SECRET}\n", "off_scale", "has an answer in 2 rows"),
    ],
    ids=lambda value: value if value.isidentifier() else "",
)
def test_a_note_reads_well_without_the_cell(saved, content, code, rest):
    notes = read_corpus(saved(content), text=["text"], target=[3], id="id").notes
    (note,) = (note for note in notes if note.code == code)
    assert SECRET in str(note) and rest in str(note.without_quotes())
    assert "Okonkwo" not in repr([note.without_quotes() for note in notes])


@pytest.mark.parametrize(
    ("first", "code"), [("Okonkwo", "header_guessed"), ("Okonkwo rude", "no_header_guessed")]
)
def test_a_doubtful_first_line_is_a_quote(saved, first, code):
    lines = [first, *(f"Soup {'x' * n}" for n in range(1, 9))]
    (note,) = read_corpus(saved("\n".join(lines))).notes
    assert note.code == code and first in str(note)
    assert str(note.without_quotes()).startswith("Took line 1 as ")


def test_a_fit_without_quotes_writes_no_row_that_was_set_aside(saved, tmp_path):
    path = saved(f"{SECRET}\n\n{TABLE}61,Cold,{SECRET}\n\n{SECRET}\n")
    model = st.SLDARegressor(n_sweeps=5, n_chains=1)
    result = st.analyze(path, text="text", target="stars", model=model, topics=2, quotes=False)
    result.save(out := tmp_path / "out")
    assert "Set aside line 66 below the table." in result.metrics["notes"]
    for file in filter(Path.is_file, out.rglob("*")):
        contents = [file.read_bytes()]
        if zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                contents += map(archive.read, archive.namelist())
        assert not any(b"Okonkwo" in content for content in contents), file.name
