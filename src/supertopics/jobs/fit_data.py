"""fit_data.zip: what an output folder keeps so that its themes can be edited without training."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError, ModelFileError
from supertopics.core.state import SavedState
from supertopics.core.themes import Themes
from supertopics.evaluation.theme_data import ThemeData
from supertopics.models.storage.archive import read_archive, write_archive


@dataclass(frozen=True)
class FitData:
    """
    Attributes
    ----------
    themes : of the evaluated rows
    mentions : (rows, topics) bool, of all the input's rows
    drawn : the themes of the folder's outputs, which model.zip may have been taken away from
    """

    themes: ThemeData
    mentions: Array
    drawn: Themes

    def write(self, path: Path) -> None:
        state = {"themes": self.themes.export_state(), "mentions": np.packbits(self.mentions, 1)}
        with path.open("wb") as file:
            write_archive(file, state | {"topics": self.drawn.export_state()})

    @classmethod
    def read(cls, path: Path, n_topics: int) -> "FitData":
        try:
            state = SavedState(read_archive(path))
            themes = ThemeData.from_state(state.section("themes"))
            if themes.mentions.shape[1] != n_topics:
                raise state.damaged("mentions", "are those of another fit")
            bits = state.array("mentions", (None, -(-n_topics // 8)), np.uint8)
            drawn = Themes.from_state(state, n_topics)
        except ModelFileError as error:
            raise InputError(f"{path} can't be used. {error} Run the fit again.") from error
        return cls(themes, np.unpackbits(bits, axis=1, count=n_topics).astype(bool), drawn)
