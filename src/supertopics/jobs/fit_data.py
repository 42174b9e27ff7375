"""fit_data.zip: what an output folder keeps so that its themes can be edited without training."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError, ModelFileError
from supertopics.core.state import SavedState
from supertopics.core.themes import Themes
from supertopics.evaluation.themes.evidence import ThemeData
from supertopics.jobs import folder as files
from supertopics.models.storage.archive import read_archive, write_archive
from supertopics.models.text_model import TextModel

# The tables whose edits no command reads.
_DERIVED = (files.DOCUMENTS, files.EFFECTS, files.DRIVERS, files.GAPS, files.SUSPECTS)


@dataclass(frozen=True)
class FitData:
    """The last two are empty where an earlier release wrote the file.

    Attributes
    ----------
    themes : of the evaluated rows
    mentions : (rows, topics) bool, of all the input's rows
    drawn : the themes of the folder's outputs, which model.zip may have been taken away from
    fit : a digest of what report_data.json says of the fit, which no edit changes
    digests : of the tables as they were last written, by file name
    """

    themes: ThemeData
    mentions: Array
    drawn: Themes
    fit: str = ""
    digests: Mapping[str, str] = field(default_factory=dict)

    def write(self, staging: Path, report_data: Mapping[str, Any]) -> None:
        """After the tables that go with it."""
        written = {name: _digest(staging / name) for name in _DERIVED if (staging / name).exists()}
        state = {
            "themes": self.themes.export_state(),
            "mentions": np.packbits(self.mentions, 1),
            "topics": self.drawn.export_state(),
            "fit": _fit_digest(report_data),
            "digests": {**self.digests, **written},
        }
        with (staging / files.FIT_DATA).open("wb") as file:
            write_archive(file, state)

    @classmethod
    def read(cls, folder: Path) -> "FitData":
        path = folder / files.FIT_DATA
        try:
            state = SavedState(read_archive(path))
            themes = ThemeData.from_state(state.section("themes"))
            n_topics = themes.mentions.shape[1]
            bits = state.array("mentions", (None, -(-n_topics // 8)), np.uint8)
            mentions = np.unpackbits(bits, axis=1, count=n_topics).astype(bool)
            data = cls(themes, mentions, Themes.from_state(state, n_topics))
            if not state.has("fit"):
                return data
            return replace(data, fit=state.value("fit", str), digests=state.value("digests", dict))
        except ModelFileError as error:
            raise InputError(f"{path} can't be used. {error} Run the fit again.") from error

    def changed_tables(self, folder: Path) -> list[str]:
        """Those that somebody has saved over since they were written."""
        present = [name for name in _DERIVED if name in self.digests and (folder / name).is_file()]
        return [name for name in present if _digest(folder / name) != self.digests[name]]

    def is_of_report(self, report_data: Mapping[str, Any]) -> bool:
        """Without a digest, each theme's number of mentions tells one fit from another."""
        if len(self.drawn) != len(report_data["topics"]) or not report_data["drivers"]:
            return False
        if self.fit:
            return self.fit == _fit_digest(report_data)
        rows = report_data["drivers"]["rows"]
        return all(row["mentions"] == self._n_mentions(row["topics"]) for row in rows)

    def is_of_model(self, model: TextModel) -> bool:
        """Whether it has these topics, and counted these mentions of them."""
        ours, its = ([t.fitted_name for t in themes] for themes in (self.drawn, model.themes()))
        if ours != its or (wave := model.record().wave) is None:
            return False
        counts = [self._n_mentions(group.topics) for group in wave.groups]
        return wave.labels == self.themes.labels and counts == wave.totals.mentions.sums[0].tolist()

    def _n_mentions(self, topics: Sequence[int]) -> int:
        mentions = self.themes.mentions[np.ix_(self.themes.has_text, np.asarray(topics))]
        return int(mentions.any(axis=1).sum())


def _fit_digest(report_data: Mapping[str, Any]) -> str:
    lasting = json.dumps([report_data["about"], report_data["topics_table"]], sort_keys=True)
    return hashlib.sha256(lasting.encode()).hexdigest()


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
