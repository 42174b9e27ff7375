import pytest

from supertopics.core import progress
from supertopics.core.errors import SupertopicsWarning, collecting_warnings, warn
from supertopics.core.notes import Note, Quote, Severity, notice, screening

WORDING = "{column:shown} is odd in {n:counted row}{cell:, such as %s| or so}."
NOTE = notice("odd", WORDING, column="{n}", n=1200, cell=Quote("5% {off}|%s"))


def test_values_are_never_taken_for_wording():
    assert str(NOTE) == "'{n}' is odd in 1,200 rows, such as 5% {off}|%s."
    assert str(NOTE.without_quotes()) == "'{n}' is odd in 1,200 rows or so."


def test_what_is_said_or_warned_of_is_screened_and_a_warning_is_a_caution():
    said = []
    with screening(Note.without_quotes), progress.notes_to(said.append):
        progress.say(NOTE, NOTE)
        with collecting_warnings() as kept, pytest.warns(SupertopicsWarning, match="or so"):
            warn(NOTE)
    assert said == [f"{kept[0]}\n{kept[0]}"] and "off" not in repr(kept)
    assert kept[0].severity == Severity.CAUTION
