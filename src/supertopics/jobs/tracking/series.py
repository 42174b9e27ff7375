"""The waves that a fit's folder keeps in waves/1, waves/2 and so on, and that follow its themes.

Each is a folder as `track` writes one, and also holds the wave's masked rows and their coding. A
wave is committed once when it is coded, and again when it is drawn. wave.json says for which model
each was done, so after an edit or a kill `update_waves` does just what is missing.
"""

import hashlib
import io
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import IO, Any

import numpy as np
from filelock import FileLock

from supertopics.core import progress
from supertopics.core.atomic import explaining_write_errors, replacing_file
from supertopics.core.codebook import Definition
from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError, ModelFileError, collecting_warnings, warn
from supertopics.core.labels import object_array
from supertopics.core.notes import Note, caution
from supertopics.core.options import spell
from supertopics.core.state import MismatchError, SavedState, from_json, to_json
from supertopics.core.targets import KINDS, Numbers
from supertopics.core.terminal import listed, shown
from supertopics.core.themes import Themes, tidy_name
from supertopics.jobs import files
from supertopics.jobs.editing import spelt_as, unknown
from supertopics.jobs.predict import load_text_model
from supertopics.jobs.project import Project
from supertopics.jobs.reshaping import Reshaping
from supertopics.jobs.revising import revise
from supertopics.jobs.settings import Settings
from supertopics.jobs.tables import Documents, read_documents
from supertopics.jobs.text_model import TextModel
from supertopics.jobs.tracking.subjects import learner_of
from supertopics.jobs.tracking.track import (
    check_track_folder,
    compared,
    track_waves,
    warn_if_untrusted,
)
from supertopics.jobs.tracking.wave import CodedWave, Reader, WaveReader, code_wave
from supertopics.models.fit_record import output_labels
from supertopics.models.predictions import Coverage
from supertopics.models.storage import MODEL_FILE
from supertopics.models.storage.archive import read_archive, write_archive
from supertopics.report import tracking_finding
from supertopics.report.wave import NewSubject
from supertopics.tables import finish_interrupted_commit, replacing_files, write_table_batches
from supertopics.text.cleaning.personal import mask_personal

WAVES, _RECORD, _ROWS, _CODING = "waves", "wave.json", "rows.jsonl", "coding.zip"
_ROWS_AT_ONCE = 10_000
Place = str | os.PathLike[str]


@dataclass(frozen=True)
class _Record:
    """wave.json.

    Attributes
    ----------
    digest, coding : hashes of all its texts, by which it is known again, and of coding.zip
    read, read_as : what its reader said about it, and how the fit then read its own columns
    coded_for, drawn_for : the stamps of the coder, and of the model and the waves up to this one
    """

    name: str
    digest: str
    coding: str
    has_texts: bool
    text_columns: list[str]
    read: dict[str, Any]
    read_as: str
    n_texts: int = 0
    proposals: Sequence[NewSubject] = ()
    coded_for: str = ""
    drawn_for: str = ""


@dataclass(frozen=True)
class KeptWave:
    """Its page and proposals are up to date if it `is_current`."""

    name: str
    folder: Path
    n_texts: int
    proposals: Sequence[NewSubject]
    has_texts: bool
    is_current: bool

    @property
    def page(self) -> Path:
        return self.folder / files.REPORT


def list_waves(folder: Place) -> list[KeptWave]:
    """Oldest first."""
    records = _records(fit := Path(folder).expanduser())
    stamps = _stamps(_model_stamp(fit), records) if records else {}
    return [
        KeptWave(r.name, place, r.n_texts, r.proposals, r.has_texts, r.drawn_for == stamps[place])
        for place, r in records.items()
    ]


def add_wave(folder: Place, data: Any, name: str | None = None, **options: Any) -> KeptWave:
    """After the others, unless one has the same texts: then it takes that one's place."""
    fit = _fit_folder(folder)
    place, coded = _add(fit, data, name or "", Settings.for_command("track", options))
    warn_if_untrusted(coded)
    return next(wave for wave in update_waves(fit) if wave.folder == place)


def _add(fit: Path, data: Any, name: str, settings: Settings) -> tuple[Path, CodedWave]:
    with _turn(fit):
        model = _model(fit, quotes=settings.quotes)
        reader = WaveReader(model, data, settings)
        return _code(fit, model, reader, tidy_name(name), quotes=settings.quotes)


def update_waves(folder: Place) -> list[KeptWave]:
    """Bring every wave up to date with the folder's model.zip."""
    fit = Path(folder).expanduser()
    if not all(wave.is_current for wave in list_waves(fit)):
        with _turn(fit):
            _update(fit)
    return list_waves(fit)


def adopt(folder: Place, names: Sequence[str], data: Any = None) -> Project:
    """Make themes of these proposals, and code every wave by them.

    `data` is the table that was fitted, if the folder keeps no texts.
    """
    project = _define(fit := _fit_folder(folder), names, _proposed(fit), data)
    update_waves(fit)
    return project


def _proposed(fit: Path) -> list[NewSubject]:
    return [each for wave in update_waves(fit) if wave.is_current for each in wave.proposals]


def _define(fit: Path, names: Sequence[str], subjects: list[NewSubject], data: Any) -> Project:
    """Of subjects with one name, the last stands. What is a theme already is left as it is."""
    proposed = {subject.name: subject for subject in subjects}

    def change(project: Project) -> Project:
        reshaping, tree = Reshaping(project), [entry.name for entry in project.themes.tree()]
        for name in names:
            if (known := spelt_as(name, list(proposed))) is not None:
                subject = proposed[known]
                reshaping.define(known, subject.description, sentiments=subject.usual_sentiments)
                for theme in _narrowed(subject, reshaping.themes, project.fitted):
                    reshaping.define(theme.name, theme.description)
            elif spelt_as(name, tree) is None:
                raise unknown("proposed subject", name, proposed)
        return project if reshaping.is_empty() else reshaping.project()

    return revise(fit, change, data)


def _narrowed(subject: NewSubject, themes: Themes, fitted: Themes) -> Iterator[Definition]:
    """The drafted themes that give up some of their words to the subject."""
    for name, _, numbers, _ in themes.groups(by_side=False):
        lines = {themes.topics[number].description for number in numbers}
        if name == subject.name or len(lines) > 1 or numbers[0] >= len(fitted):
            continue
        words, drafted = lines.pop().split(", "), fitted.topics[numbers[0]]
        left = [word for word in words if word not in subject.description.split(", ")]
        # What the user wrote stands.
        is_drafted = not drafted.in_codebook and {*words} <= {*drafted.description.split(", ")}
        if is_drafted and 0 < len(left) < len(words):
            yield Definition(name, ", ".join(left))


def track_files(
    model: str,
    data: Sequence[str],
    out: Path | None,
    *,
    names: Sequence[str] = (),
    adopted: Sequence[str] = (),
    fitted: str | None = None,
    **options: Any,
) -> list[str]:
    """The command `track`. Returns the lines to show."""
    if names and len(names) != len(data):
        raise InputError(f"Give {spell('name')} once for each file, or not at all.")
    if not data and (out is not None or not list_waves(_fit_folder(model))):
        raise InputError("Give the file of a wave to track.")
    if adopted and "-" in data:
        raise InputError(f"{spell('adopt')} reads a wave twice, so give it as a file.")
    settings = Settings.for_command("track", options)

    def keep(fit: Path) -> list[CodedWave]:
        named = zip(data, names or [""] * len(data), strict=True)
        return [_add(fit, source, name, settings)[1] for source, name in named]

    if out is None:
        added = keep(fit := _fit_folder(model))
        if adopted:
            _define(fit, adopted, _proposed(fit), fitted)
            added = added if all(wave.has_texts for wave in list_waves(fit)) else keep(fit)
        if not (current := [wave.folder for wave in update_waves(fit) if wave.is_current]):
            raise InputError("No wave can be brought up to date from what it kept. Give its file.")
        for coded in added[-1:]:
            warn_if_untrusted(coded)
        metrics = json.loads(((place := current[-1]) / files.METRICS).read_text(encoding="utf-8"))
    else:
        place = check_track_folder(out, data)
        if adopted:
            coder = _model(fit := _fit_folder(model), quotes=settings.quotes)
            with collecting_warnings(silent=True):
                subjects = track_waves(coder, data, settings).metrics["new_topics"]
            _define(fit, adopted, from_json(list[NewSubject], subjects), fitted)
            update_waves(fit)
        coder = _model(fit, quotes=settings.quotes) if adopted else load_text_model(model)
        tracking = track_waves(coder, data, settings, names)
        tracking.save(place)
        metrics = tracking.metrics
    lines = tracking_finding(metrics)
    if metrics["can_adopt"] and (offered := [each["name"] for each in metrics["new_topics"]]):
        lines.append(
            f"To make one a theme, add {spell('adopt')} and its name: {listed(offered, 10)}."
        )
    return [*lines, f"Report: {place / files.REPORT}"]


def _fit_folder(path: Place) -> Path:
    """A fit's folder, given as such or by its model.zip."""
    place = Path(path).expanduser()
    folder = place.parent if place.name == MODEL_FILE and place.is_file() else place
    if not all((folder / name).is_file() for name in (MODEL_FILE, files.REPORT_DATA)):
        raise InputError(
            f"{path} is not the folder of a fit, so it can't keep a wave or adopt a subject. Give "
            f"that folder or, to only compare, give {spell('out')}."
        )
    return folder


def _model(fit: Path, *, quotes: bool = True) -> TextModel:
    """It keeps its embeddings in the folder, as the fit did, so that recoding is quick."""
    model = load_text_model(fit)
    if quotes and model.record().quotes and learner_of(model):
        model.estimator.set_params(cache_dir=fit / files.EMBEDDINGS)
    return model


@contextmanager
def _turn(fit: Path) -> Iterator[None]:
    lock = FileLock(fit / WAVES / ".supertopics-lock")
    with explaining_write_errors(fit / WAVES):
        (fit / WAVES).mkdir(exist_ok=True)
        with suppress(OSError):  # Some network drives have no locks.
            lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _records(fit: Path) -> dict[Path, _Record]:
    finish_interrupted_commit(fit / WAVES)
    paths = [path for path in fit.glob(f"{WAVES}/*/{_RECORD}") if path.parent.name.isdecimal()]
    records = {}
    for path in sorted(paths, key=lambda path: int(path.parent.name)):
        with _blaming(path.parent):
            records[path.parent] = from_json(_Record, json.loads(path.read_text(encoding="utf-8")))
    return records


@contextmanager
def _blaming(place: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, LookupError, MismatchError, ModelFileError) as error:
        raise InputError(
            f"The wave in {place} is damaged. Delete that folder, and track its file again."
        ) from error


def _model_stamp(fit: Path) -> str:
    path = fit / MODEL_FILE
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""


def _stamps(model: str, records: dict[Path, _Record]) -> dict[Path, str]:
    """What each page depends on: the model, and the waves up to its own."""
    digest, stamps = hashlib.sha256(model.encode()), {}
    for place, record in records.items():
        digest.update((record.coding + record.coded_for).encode())
        stamps[place] = digest.hexdigest()
    return stamps


def _reading_stamp(model: TextModel) -> str:
    """Kept rows hold values and not cells, so they serve only a fit that reads as theirs did."""
    record = model.record()
    columns = model.text_columns, record.target_columns, record.weight_column
    return json.dumps(to_json([columns, record.task, dict(record.reading)]), sort_keys=True)


def _coder_stamp(model: TextModel) -> str:
    """The same for models that differ only in how their topics are named and grouped."""
    record, file = replace(model.record(), themes=None, wave=None), io.BytesIO()
    write_archive(file, {"coder": model.estimator.export_state(), "fit": record.export_state()})
    return hashlib.sha256(file.getbuffer()).hexdigest()


class _Copying:
    """A reader that writes each row, with its personal details masked, as a line of `file`."""

    def __init__(self, reader: Reader, file: IO[str] | None) -> None:
        self._reader, self._file = reader, file
        self.digest, self.text_columns, self.read = hashlib.sha256(), list[str](), dict[str, Any]()

    @property
    def has_target(self) -> bool:
        return self._reader.has_target

    def batches(self) -> Iterator[Corpus]:
        for batch in self._reader.batches():
            texts, self.text_columns = [*map(mask_personal, batch.given_texts)], batch.text_columns
            self.digest.update("".join(map(json.dumps, texts)).encode())
            target = batch.target and batch.target.values
            columns = texts, batch.ids, batch.column_ends, batch.weights, target
            cells = [[None] * len(batch) if own is None else to_json(own) for own in columns]
            if self._file is not None:
                self._file.writelines(json.dumps(row) + "\n" for row in zip(*cells, strict=True))
            yield batch

    def about(self, doubts: list[Note]) -> dict[str, Any]:
        self.read = self._reader.about(doubts)
        return self.read


class _KeptRows:
    """Reads those lines back."""

    def __init__(self, model: TextModel, place: Path, record: _Record) -> None:
        self._model, self._place, self._record = model, place, record
        self.has_target = record.read["target"] is not None

    def batches(self) -> Iterator[Corpus]:
        for corpus in self._corpora():
            yield self._model.read(corpus, Coverage())

    def _corpora(self) -> Iterator[Corpus]:
        kind, n_rows = KINDS[self._record.read["task"]], 0
        with _blaming(self._place), (self._place / _ROWS).open(encoding="utf-8") as file:
            while rows := [json.loads(line) for line in islice(file, _ROWS_AT_ONCE)]:
                texts, ids, ends, weights, target = map(list, zip(*rows, strict=True))
                values = (
                    np.array(target, float) if issubclass(kind, Numbers) else object_array(target)
                )
                is_labelled = self.has_target and any(cell is not None for cell in target)
                yield Corpus(
                    texts,
                    kind.of(values) if is_labelled else None,
                    None if None in ids else ids,
                    weights=None if None in weights else np.array(weights, float),
                    positions=np.arange(n_rows, n_rows := n_rows + len(rows)),
                    column_ends=None if None in ends else np.array(ends),
                    text_columns=self._record.text_columns,
                )

    def about(self, doubts: list[Note]) -> dict[str, Any]:
        return self._record.read


def _code(
    fit: Path, model: TextModel, reader: Reader, name: str, digest: str = "", *, quotes: bool = True
) -> tuple[Path, CodedWave]:
    """Code a wave and keep it. Its page is then still to be drawn."""
    quotes, records = quotes and model.record().quotes, _records(fit)
    with replacing_files(fit / WAVES) as staging:
        (draft := staging / "new").mkdir()
        with (draft / _ROWS).open("w", encoding="utf-8") as file:
            copying = _Copying(reader, file if quotes else None)
            coded, documents = code_wave(model, copying, quotes=quotes)
        # Kept texts were masked and cleaned once already, and may not hash as they did.
        digest = digest or copying.digest.hexdigest()
        place = _place_for(fit, digest, records)
        name = name or (records[place].name if place in records else coded.about["source"])
        for other in (p for p, record in records.items() if record.name == name and p != place):
            raise InputError(
                f"There is a wave called {shown(name)} already, with other texts. Give this one "
                f"another with {spell('name')} or, to replace that one, delete {other}."
            )
        coded = replace(coded, about=coded.about | {"source": name})
        with (draft / _CODING).open("wb") as archive:
            write_archive(archive, coded.export_state())
        write_table_batches(iter(documents), draft / files.DOCUMENTS)
        read = copying.text_columns, copying.read, _reading_stamp(model)
        coding = hashlib.sha256((draft / _CODING).read_bytes()).hexdigest()
        record = _Record(name, digest, coding, quotes, *read, coded_for=_coder_stamp(model))
        files.write_json(draft / _RECORD, to_json(record))
        draft.rename(staging / place.name)
    return place, coded


def _place_for(fit: Path, digest: str, records: dict[Path, _Record]) -> Path:
    for place, record in records.items():
        if record.digest == digest:
            return place
    numbers = count(max((int(place.name) for place in records), default=0) + 1)
    return next(place for n in numbers if not (place := fit / WAVES / str(n)).exists())


def _update(fit: Path) -> None:
    # In this order, an edit that comes in between leaves the pages out of date, as they are.
    stamp, model = _model_stamp(fit), _model(fit)
    coder, waves, notes = _coder_stamp(model), list[CodedWave](), list[Note]()
    for place, record in _records(fit).items():
        if record.coded_for == coder or not record.has_texts:
            continue
        if record.read_as == _reading_stamp(model):
            _code(fit, model, _KeptRows(model, place, record), record.name, record.digest)
        elif not model.record().quotes:
            _forget_texts(place, record)
    stamps, fitted = _stamps(stamp, records := _records(fit)), model.record().wave
    n_outputs = len(fitted.labels if fitted else output_labels(model.estimator))
    for place, record in records.items():
        if record.coded_for != coder:
            why = "the coding has changed, and its texts weren't kept"
            if record.read_as != _reading_stamp(model):
                why = "the fit now reads other columns, or reads them in another way"
            wording = "{name} is left out of the trend: {why}. Track its file again."
            notes.append(caution("stale_wave", wording, name=record.name, why=why))
            continue
        with _blaming(place):
            waves.append(CodedWave.from_state(SavedState(read_archive(place / _CODING)), n_outputs))
        if record.drawn_for != stamps[place]:
            _draw(place, model, waves, notes, replace(record, drawn_for=stamps[place]))
    for note in notes:
        warn(note)


def _forget_texts(place: Path, record: _Record) -> None:
    """Of a wave that can't be coded again. Its page and its coding hold examples, so they go."""
    for name in (_ROWS, _CODING, files.REPORT, files.METRICS, files.NEW_TOPICS):
        (place / name).unlink(missing_ok=True)
    with replacing_file(place / _RECORD) as draft:
        bare = replace(record, has_texts=False, proposals=(), coded_for="", drawn_for="")
        files.write_json(draft, to_json(bare))


def _draw(
    place: Path, model: TextModel, waves: list[CodedWave], notes: list[Note], record: _Record
) -> None:
    """Write the last of `waves` under the model's themes."""
    tracking, wave = compared(model, waves, notes), waves[-1]
    routed = None if model.record().task or wave.about["predictions"] else wave.answered
    documents = Documents(partial(read_documents, place / files.DOCUMENTS), wave.mentions, routed)
    subjects = from_json(list[NewSubject], tracking.metrics["new_topics"])
    record = replace(record, n_texts=wave.about["read"]["with_text"], proposals=subjects)
    with progress.task("Writing"), replacing_files(place.parent) as staging:
        (draft := staging / place.name).mkdir()
        # A table that the user has removed or reshaped stays so.
        with suppress(ValueError, LookupError, TypeError, FileNotFoundError):
            write_table_batches(documents.under(model.themes()), draft / files.DOCUMENTS)
        tracking.write_findings(draft)
        files.write_json(draft / _RECORD, to_json(record))
