"""Output folders of earlier releases, which keep no texts, passages or log.

Format 1 has only a page's data and a model. Format 2 adds fit_data.zip, with what drivers need.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError, ModelFileError
from supertopics.core.state import SavedState
from supertopics.core.themes import Themes
from supertopics.evaluation.themes.evidence import Rows
from supertopics.jobs.coding import Coding, digests_of
from supertopics.jobs.database import Database
from supertopics.jobs.log import Log, Step, edits_between
from supertopics.jobs.text_model import TextModel
from supertopics.models.fit_record import FitRecord
from supertopics.models.predictions import assign_passages
from supertopics.models.storage.archive import read_archive
from supertopics.report import ReportData
from supertopics.text.naming import readable

FIT_DATA = "fit_data.zip"
# The share of texts whose mentions come out the same again. Another processor rounds otherwise.
_AGREEING = 0.8


def read_fit_data(path: Path, page: ReportData) -> Database | None:
    """None if it is of another fit, as each theme's number of mentions tells."""
    try:
        state = SavedState(read_archive(path))
        data = state.section("themes")
        n_topics = int(data.number("n_topics", above=0))
        rows = _rows(data, n_topics)
        mentions = _unpacked(data, "mentions", len(rows.answered), n_topics)
        stability = data.array("stability", (n_topics,)) if data.has("stability") else None
        themes, everywhere = (
            Themes.from_state(state, n_topics),
            _unpacked(state, "mentions", None, n_topics),
        )
    except ModelFileError as error:
        raise InputError(f"{path} can't be used. {error} Run the fit again.") from error
    if n_topics != len(page.topics) or page.drivers is None:
        return None
    for driver in page.drivers.rows:
        if driver.mentions != mentions[rows.answered][:, driver.topics].any(axis=1).sum():
            return None
    examples = [row.get("example") or "" for row in page.topics_table] or [""] * n_topics
    return Database(*with_a_log(themes), Coding(rows, mentions, stability, examples), everywhere)


def with_passages(model: TextModel, coding: Coding, corpus: Corpus) -> Coding | None:
    """From its data. None if the texts don't have the mentions that it counted."""
    passages = assign_passages(model.estimator, None, model.read(corpus))
    found = passages.mentions(*coding.mentions.shape) != 0
    if (found == (coding.mentions != 0)).all(axis=1).mean() < _AGREEING:
        return None
    texts = corpus.texts if model.record().quotes else None
    kept = Corpus(texts, ids=corpus.ids, has_text=corpus.has_text, column_ends=corpus.column_ends)
    kept = replace(kept, text_columns=corpus.text_columns)
    return replace(coding, corpus=kept, passages=passages, digests=digests_of(corpus))


def with_a_log(themes: Themes) -> tuple[Themes, Log]:
    """The themes as they were fitted, and edits that lead from those to these."""
    unedited: dict[str, Any] = {"dropped": False, "suggested_name": "", "description": ""}
    topics = (replace(t, name=t.fitted_name, theme=t.fitted_theme, **unedited) for t in themes)
    fitted = replace(themes, topics=tuple(topics))
    edits = tuple(edits_between(fitted, themes))
    return fitted, (Step("Edited topics", edits),) * bool(edits)


def themes_without_data(names: list[str], model: TextModel | None, version: int) -> Themes:
    """In format 1 the page's `names` were the fit's own, and the model had the user's."""
    if model is None:
        return Themes.of_names(names)
    return Themes.of_names(names).renamed(model.topic_names) if version == 1 else model.themes()


def has_these_words(model: TextModel, top_words: list[list[str]], n_words: int | None) -> bool:
    """Where only words are left to know a model by: no topic's is much likelier in another."""
    words = [readable(word) for word in model.vectorizer.get_feature_names_out()]
    listed_in = np.array([np.isin(words, own[:5]) for own in top_words])
    probabilities = model.estimator.topic_word_ @ listed_in.T
    is_alike = (2 * probabilities.diagonal() >= probabilities.max(axis=0)).all()
    return bool(is_alike) and len(words) == n_words


def _rows(data: SavedState, n_topics: int) -> Rows:
    tested = data.array("tested", (None,), bool)
    entries = {
        "answered": data.value("has_text", np.ndarray),
        "clusters": data.value("units", np.ndarray),
        "outcomes": {name: data.value(name, object) for name in ("labels", "outcomes", "labelled")},
        "tested": tested,
        **{
            name: data.value(name, object)
            for name in ("covariates", "held_out_only", "segmentations")
        },
    }
    rows = Rows.from_state(SavedState(entries))
    if not tested.any():
        return rows
    return replace(rows, tested_mentions=_unpacked(data, "tested_mentions", tested.sum(), n_topics))


def _unpacked(state: SavedState, name: str, n_rows: int | None, n_columns: int) -> Array:
    bits = state.array(name, (n_rows, -(-n_columns // 8)), np.uint8)
    return np.unpackbits(bits, axis=1, count=n_columns)


class FirstTextModel(TextModel):
    """What a pickle of format 1 names. It becomes a `TextModel` as it is unpickled."""

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        record = FitRecord(attributes.pop("_reading"))
        parts = attributes.pop("vectorizer"), attributes.pop("estimator")
        vars(self).update(vars(TextModel(*parts, **attributes).with_record(record)))
        self.__class__ = TextModel  # type: ignore[assignment]
