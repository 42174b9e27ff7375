"""Models as 8e20d14 stored them: format 1 of model.zip, and its pickled `TextModel`.

Format 2 otherwise only adds entries, whose readers have defaults. `core/old_names.py` finds the
classes that released pickles name.
"""

from typing import Any

from supertopics.core.state import SavedState
from supertopics.models.fit_record import FitRecord, saved_reading
from supertopics.models.text_model import TextModel


def with_first_record(model: TextModel, state: SavedState) -> TextModel:
    """Format 1 kept nothing of the fit but how its columns were read."""
    return model.with_record(FitRecord(saved_reading(state)))


class FirstTextModel(TextModel):
    """Becomes a `TextModel` as it is unpickled."""

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        record = FitRecord(attributes.pop("_reading"))
        parts = attributes.pop("vectorizer"), attributes.pop("estimator")
        vars(self).update(vars(TextModel(*parts, **attributes).with_record(record)))
        self.__class__ = TextModel  # type: ignore[assignment]
