"""Frozen pickles of every estimator, and passage models with the vectors that they were given.

`python -m tests.compatibility.stored NAME` adds them to a set that `text_rules` has written, with
the supertopics that is installed.
"""

import json
import sys
from contextlib import contextmanager
from unittest import mock

import joblib
import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import HashingVectorizer

import supertopics as st
from supertopics.models.passages import PassageTopics, reading
from supertopics.text.encoders import DEFAULT_ENCODER
from tests.compatibility.text_rules import SETS, narrow_networks, passage_answers
from tests.reviews import reviews

CODEBOOK = {"Waiting": "waited an hour for a table", "Parking": "nowhere to park"}
PARENTS = {"good": ["verdict"], "bad": ["verdict"], "north": ["region"], "south": ["region"]}


class HashingEncoder:
    """Narrow, so that the files stay small, and exact on any processor. Pickles name it."""

    def encode(self, texts):
        return HashingVectorizer(n_features=24).transform(texts).toarray() + 0.01


def labelled_reviews(n):
    table = reviews(n)
    table["verdict"] = np.where(table["stars"] > 3, "good", "bad")
    return table.assign(tags=table[["verdict", "region"]].to_numpy().tolist())


def estimators():
    gibbs, neural = {"n_sweeps": 10, "n_chains": 2}, {"max_epochs": 3}
    own = {"encoder": HashingEncoder()}
    return {
        "slda-codebook": (st.SLDARegressor(codebook=CODEBOOK, **gibbs), "stars"),
        "slda-parents": (st.SLDAClassifier(parents=PARENTS, **gibbs), "tags"),
        "lantm": (st.LANTM(codebook=CODEBOOK, **neural), "verdict"),
        "lantm-several": (st.LANTM(parents=PARENTS, **neural), "tags"),
        "scholar": (st.SCHOLAR(**neural), "verdict"),
        "etm": (st.ETM(**neural), None),
        "ecrtm": (st.ECRTM(**neural), None),
        "prodlda": (st.ProdLDA(**neural), None),
        "passage-number": (st.PassageRegressor(codebook=CODEBOOK, **own), "stars"),
        "passage-class": (st.PassageClassifier(**own), "verdict"),
        "passage-several": (st.PassageClassifier(parents=PARENTS, **own), "tags"),
        "passage-topics": (PassageTopics(), None),
    }


def passage_files(sets="*"):
    """The frozen models that read with the default encoders."""
    patterns = ["passages-*.zip", "*-folder/model.zip", "pickles/passage-topics.joblib"]
    return sorted(file for pattern in patterns for file in SETS.glob(f"{sets}/{pattern}"))


def opened(file):
    return joblib.load(file) if file.suffix == ".joblib" else st.load(file)


def key_of(file):
    return file.relative_to(SETS).as_posix()


def vector_key(encoder, text):
    return text if encoder.name == DEFAULT_ENCODER else f"{encoder.name}: {text}"


@contextmanager
def encoding_by(embed):
    """Words too, whose vectors the tests otherwise share."""

    def words(lexicon, strings):
        return embed(lexicon.reader.encoder, strings).reshape(len(strings), lexicon.width)

    with (
        mock.patch.object(reading, "embed", embed),
        mock.patch.object(reading.Lexicon, "vectors", words),
    ):
        yield


def replaying(vectors):
    """The encoder's 8-bit arithmetic rounds differently from one processor to another."""

    def embed(encoder, texts, **options):
        return np.array([vectors[vector_key(encoder, text)] for text in texts], np.float32)

    return encoding_by(embed)


@contextmanager
def recording():
    vectors, real = {}, reading.embed

    def embed(encoder, texts, **options):
        found = real(encoder, texts, **options)
        keys = (vector_key(encoder, text) for text in texts)
        vectors.update(zip(keys, found.tolist(), strict=True))
        return found

    with encoding_by(embed):
        yield vectors


def assert_same_tables(found, expected):
    for name, table in expected.items():
        wanted = pd.DataFrame(table)
        pd.testing.assert_frame_equal(pd.DataFrame(found[name])[wanted.columns], wanted, atol=1e-5)


def worked_on(result):
    """With a theme added, and thirty texts checked, of which the first is put right."""
    result = result.with_definition("Prices", "the bill, the price, value for money")
    sheet = result.sample(30)
    sheet.loc[sheet.index[0], "themes"] = "Parking:complaint"
    return result.with_corrections(sheet)


def write(folder):
    table, answers = labelled_reviews(300), {}
    (folder / "pickles").mkdir()
    for name, (estimator, target) in estimators().items():
        columns = {"text": "review", "target": target, "id": "id", "topics": 6, "refit": False}
        if "word_vectors" in estimator.get_params():
            probe = st.analyze(table, **columns, model=estimator).model.vectorizer
            counts = probe.transform(table["review"]).toarray()
            estimator.set_params(word_vectors=(counts.T @ counts)[:, ::8])
        model = st.analyze(table, **columns, model=estimator).model
        joblib.dump(model, file := folder / "pickles" / f"{name}.joblib", 9)
        answers[key_of(file)] = passage_answers(model)
        if name == "passage-several":
            st.save(model, file := folder / "passage-several.zip")
            answers[key_of(file)] = passage_answers(model)
    joblib.dump([estimator for estimator, _ in estimators().values()], folder / "unfitted.joblib")
    options = {"model": "passages", "topics": 6, "codebook": CODEBOOK, "segment": "region"}
    result = st.analyze(table, text="review", target="stars", id="id", **options)
    for name, kept in {"passage-folder": result, "checked-folder": worked_on(result)}.items():
        kept.save(folder / name)
        (folder / name / "report.html").unlink()
    with recording() as vectors:
        files = passage_files(folder.name)
        answers |= {key_of(file): passage_answers(opened(file)) for file in files}
    stored = {"vectors": vectors, "answers": answers}
    (folder / "stored.json").write_text(json.dumps(stored) + "\n")


if __name__ == "__main__":
    # By its own name, or the pickles would look for their encoder in `__main__`.
    from tests.compatibility import stored

    with narrow_networks():
        stored.write(SETS / sys.argv[1])
