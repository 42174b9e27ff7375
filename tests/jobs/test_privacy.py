"""What a fit writes holds no personal detail and, without quotes, no text."""

import zipfile

import pytest

import supertopics as st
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
    result = st.analyze(rows, text="review", target="stars", id="id", topics=4)
    assert result.documents["id"].tolist() == rows["id"].tolist()
    assert "zelda" not in (result.save(tmp_path) / "report.html").read_text(encoding="utf-8")
