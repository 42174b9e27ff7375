"""What a fit writes holds no personal detail and, without quotes, no text."""

import warnings
import zipfile

import pytest

import supertopics as st
from supertopics.core import progress
from supertopics.jobs.predict import predict_file
from supertopics.jobs.settings import Settings
from tests.reviews import reviews

pytestmark = pytest.mark.filterwarnings("ignore::supertopics.SupertopicsWarning")
DETAILS = ("zelda", "quixmail", "7700 900", "4111 1111", "31926819")


def written(folder):
    """All that the folder's files hold, archives unpacked, as lower-case text."""
    parts = []
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        parts.append(path.read_bytes())
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                parts += map(archive.read, archive.namelist())
    return b" ".join(parts).decode(errors="ignore").lower()


def signed_reviews(n, seed):
    rows = reviews(n, seed, delivery=0.3 * seed)
    details = [
        "zelda{}@quixmail.example",
        "+44 7700 900{:03}",
        "4111 1111 1111 {:04}",
        "31926819{}",
    ]
    rows["review"] = [
        text.replace(" ", f" ({details[row % 4].format(row)}) ", 2)
        for row, text in enumerate(rows["review"])
    ]
    return rows.assign(id=[f"zelda{row}@quixmail.example" for row in range(n)])


@pytest.mark.parametrize("model", ["slda", "passages"])
def test_personal_details_are_masked_in_a_fit_and_in_a_wave(model, tmp_path):
    options = {"text": "review", "target": "stars", "model": model, "topics": 6}
    result = st.analyze(signed_reviews(300, 0), **options)
    result.save(tmp_path / "fit")
    result.model.track(signed_reviews(200, 1)).save(tmp_path / "wave")
    assert "••••" in (tmp_path / "fit" / "report.html").read_text(encoding="utf-8")
    assert [detail for detail in DETAILS if detail in written(tmp_path)] == []


def test_an_id_that_is_an_address_joins_the_tables_and_stays_off_the_page(tmp_path):
    rows = signed_reviews(200, 0)
    result = st.analyze(rows, text="review", target="stars", id="id", topics=4, model="slda")
    assert result.documents["id"].tolist() == rows["id"].tolist()
    assert "zelda" not in (result.save(tmp_path) / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("quotes", [True, False])
def test_a_note_has_no_personal_detail_and_quotes_a_row_only_with_quotes(quotes, tmp_path):
    path, said = tmp_path / "reviews.csv", []
    path.write_text(
        reviews(80).to_csv(index=False) + "\nExported by Zebulon zelda@quixmail.example\n"
    )
    model = st.SLDARegressor(2, n_sweeps=10, n_chains=2)
    with progress.notes_to(said.append), warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        result = st.analyze(path, text="review", target="stars", model=model, quotes=quotes)
        result.save(tmp_path / "out" / "fit")
        result.model.track(path).save(tmp_path / "out" / "wave")
        predict_file(result.model, str(path), str(tmp_path / "out" / "p.csv"), Settings())
    told = " ".join([*said, *(str(warning.message) for warning in warned)]).lower()
    for text in (told, written(tmp_path / "out")):
        assert "quixmail" not in text and ("zebulon" in text) == quotes
