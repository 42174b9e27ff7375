import numpy as np
import pytest
from scipy.special import logit

import supertopics as st
from tests.planted import tagged_tickets, tickets

TABLE = tickets(600).join(tagged_tickets(600).rename(columns={"text": "text_tagged"}))
# Noisy labels keep probabilities away from 1, where a logit can't be checked.
TABLE.loc[::4, "kind"] = np.random.default_rng(0).permutation(TABLE["kind"][::4])
NEURAL, GIBBS = (
    {"max_epochs": 4, "random_state": 0},
    {"n_sweeps": 15, "n_shards": 2, "random_state": 0},
)


def fitted(estimator, target):
    texts = TABLE["text_tagged" if target == "tags" else "text"]
    vectorizer = st.Vectorizer().fit(texts)
    return st.TextModel(vectorizer, estimator.fit(vectorizer.transform(texts), TABLE[target]))


def total(explanation):
    parts = explanation.topics["contribution"].sum() + explanation.words["direct"].sum()
    assert explanation.baseline + parts == pytest.approx(explanation.score)
    return explanation.score


@pytest.mark.filterwarnings("ignore::supertopics.SupertopicsWarning")
@pytest.mark.parametrize("target", ["kind", "tags"])
@pytest.mark.parametrize(
    "estimator",
    [
        st.LANTM(4, **NEURAL),
        st.LANTM(4, label_inference="elbo", **NEURAL),
        st.SCHOLAR(4, max_epochs=15, random_state=0),
        st.SLDAClassifier(4, **GIBBS),
    ],
    ids=["lantm", "elbo", "scholar", "slda"],
)
def test_the_parts_add_up_to_each_labels_logit(estimator, target):
    model = fitted(estimator, target)
    for text in ("invoice refund invoice, crash, parcel week", "unknowable"):
        for label, chance in zip(estimator.classes_, model.predict_proba([text])[0], strict=True):
            explanation = model.explain(text, label)
            assert total(explanation) == pytest.approx(logit(chance), abs=1e-4)
    explanation = model.explain("invoice, refund, fee, charge")
    assert explanation.label == "billing"
    bypasses_topics = getattr(estimator, "label_inference", None) == "combined"
    assert explanation.words["direct"].any() == bypasses_topics
    assert (explanation.topics_alone is not None) == bypasses_topics


def test_the_parts_add_up_to_a_number_through_the_shards():
    model, text = fitted(st.SLDARegressor(3, **GIBBS), "hours"), "crash, bug, login, invoice"
    explanation = model.explain(text)
    assert total(explanation) == pytest.approx(model.predict([text])[0])
    first = explanation.topics.iloc[0]
    assert set(first["words"].split()) == {"crash", "bug", "login"} and first["contribution"] > 0
    with pytest.raises(st.InputError, match="no labels"):
        model.explain(text, "billing")
