"""Frozen files on texts in many scripts, which hold the rules by which a saved model reads.

`python -m tests.compatibility.text_rules NAME` writes a new set into `releases/NAME`, with the
supertopics that is installed. The set `8e20d14` was written by that commit, which had no passage
model; `format-2` and `format-3` by the first release to write each format.
`stored` adds the other kinds.
"""

import json
import sys
from pathlib import Path
from unittest import mock

import joblib
import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

import supertopics as st

SETS = Path(__file__).with_name("releases")
PIECES = {
    "food": [
        "the crème brûlée wasn't fresh",
        "jalapeño soup at the café 🌶️",
        "ice cream and more ice cream",
        "<b>cold noodles</b> &amp; stale bread",
        "菜很好吃，面条太咸了",
        "खाना स्वादिष्ट नहीं था",
        "menu at https://example.com/menu?dish=soup",
        "it’s the ﬁnest ｓｕｓｈｉ 😋",
    ],
    "staff": [
        "@front_desk didn't answer",
        "customer service was naïve, can't fault the maître",
        "the waiter Zoë won’t smile 😡",
        "<p>rude manager</p><br>slow waiter",
        "服务员态度很差，等了一个小时",
        "कर्मचारी बहुत अच्छे थे",
        "wrote to help@example.com #neveragain",
        "they donâ€™t listen_x000D_ at all",
    ],
    "money": [
        "my credit card was charged twice 💳",
        "a €40 Gebühr isn't fair",
        "**refund** for [the bill](http://example.org/bill)",
        "invoice XXXX [redacted] overcharged",
        "价格太贵了，要求退款",
        "कीमत बहुत ज़्यादा है",
        "RT @bank_help: hidden fees, www.example.net",
        "Verified purchase: prices\\nshouldn't rise",
    ],
}
TEXTS = [
    *(piece for pieces in PIECES.values() for piece in pieces),
    "Cafe\u0301 JALAPEN\u0303O ice\u00adcream; credit\u00a0card? 面条 खाना!",
    "<script>refund()</script><!-- waiter --> soup &lt;b&gt;",
    "🙂",
    "",
]
ENGLISH = ["The soup was delicious, but we waited an hour for a table.", "The host was rude.", ""]


def reviews(n=480):
    rng = np.random.default_rng(0)
    tags = [sorted(rng.choice(list(PIECES), 1 + (row % 3 == 0), replace=False)) for row in range(n)]
    pools = [[piece for tag in row for piece in PIECES[tag]] for row in tags]
    table = pd.DataFrame(
        {
            "id": [f"№{row}" for row in range(n)],
            "text": [". ".join(rng.choice(pool, 5, replace=False)) for pool in pools],
            "tags": [[str(tag) for tag in row] for row in tags],
            "subject": [{"food": "café", "staff": "服务", "money": "पैसा"}[row[0]] for row in tags],
        }
    )
    noise = rng.normal(0, 0.3, n).round(1)
    return table.assign(stars=[2 + 2 * ("food" in row) - ("money" in row) for row in tags] + noise)


def models():
    gibbs = {"n_sweeps": 20, "n_chains": 2}
    return {
        "class": (st.LANTM(max_epochs=12), "subject"),
        "number": (st.SLDARegressor(**gibbs), "stars"),
        "multilabel": (st.SLDAClassifier(**gibbs), "tags"),
        "unsupervised": (st.ProdLDA(max_epochs=12), None),
    }


def terms_counted(vectorizer):
    terms = vectorizer.get_feature_names_out()
    return [
        dict(zip(terms[row.indices], row.data.tolist(), strict=True))
        for row in vectorizer.transform(TEXTS)
    ]


def answers(model):
    table = json.loads(model.predict_table(TEXTS).to_json(orient="columns"))
    return {"terms": terms_counted(model.vectorizer), "table": table}


def pipeline_answers(pipeline):
    return {"terms": terms_counted(pipeline[0]), "predictions": pipeline.predict(TEXTS).tolist()}


def passage_answers(model):
    tables = {"table": model.predict_table, "passages": model.predict_passages}
    return {name: json.loads(make(ENGLISH).to_json()) for name, make in tables.items()}


def narrow_networks():
    """A narrow encoder keeps the files small."""
    return mock.patch("supertopics.models.neural.network.HIDDEN_UNITS", 12)


def write_set(folder):
    folder.mkdir(parents=True)
    table, expected = reviews(), {}
    for name, (estimator, target) in models().items():
        if "word_vectors" in estimator.get_params():
            counts = st.Vectorizer().fit(table["text"]).transform(table["text"]).toarray()
            estimator.set_params(word_vectors=(counts.T @ counts)[:, ::8])
        columns = {"text": "text", "target": target, "id": "id"}
        result = st.analyze(table, **columns, model=estimator, topics=3)
        st.save(result.model, folder / f"{name}.zip")
        expected[f"{name}.zip"] = answers(result.model)
        if target:
            pipeline = make_pipeline(st.Vectorizer(), estimator.set_params(random_state=0))
            pipeline.set_params(**{f"{pipeline.steps[1][0]}__n_topics": 3})
            joblib.dump(pipeline.fit(table["text"], table[target]), folder / f"{name}.joblib", 3)
            expected[f"{name}.joblib"] = pipeline_answers(pipeline)
        if name == "number":
            result.save(folder / "folder")
            (folder / "folder" / "report.html").unlink()
            joblib.dump(result.model, folder / "text_model.joblib", 3)
    (folder / "expected.json").write_text(
        json.dumps(expected, ensure_ascii=False) + "\n", encoding="utf-8"
    )


if __name__ == "__main__":
    with narrow_networks():
        write_set(SETS / sys.argv[1])
