"""Labels in a tree, and labels by the hundred."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse

import supertopics as st
from supertopics.models.gibbs.shards import CorpusSize, make_plan
from supertopics.models.label_hierarchy import sibling_groups
from tests.models.words.reading import QUICK
from tests.planted import planted_counts

PARENTS = {label: f"family {label // 6}" for label in range(18)}
MAKERS = {
    "lantm": lambda **more: st.LANTM(max_epochs=4, random_state=0, **more),
    "slda": lambda **more: st.SLDAClassifier(**QUICK, **more),
}


def family_counts(per_label, seed):
    """A label's own words are few, and its family's too many for its rows to show them all."""
    rng, labels = np.random.default_rng(seed), np.repeat(np.arange(18), per_label)
    own, kin = np.kron(np.eye(18), np.ones(4) / 4), np.kron(np.eye(3), np.ones(40) / 40)
    words = np.hstack([0.2 * own[labels], 0.8 * kin[labels // 6]])
    return sparse.csr_matrix(rng.multinomial(4, words)), labels


@pytest.mark.parametrize("name", MAKERS)
def test_labels_with_few_rows_borrow_from_their_family(name):
    (counts, labels), (new, truth) = family_counts(4, 0), family_counts(50, 1)
    flat, tree = models = [MAKERS[name](parents=parents) for parents in (None, PARENTS)]
    for model in models:
        # On so few rows, two chains' accuracy varies by more than the margin below.
        model.set_params(**({"n_chains": 10} if name == "slda" else {})).fit(counts, labels)
    across = [(model.predict(new) // 6 != truth // 6).mean() for model in (flat, tree)]
    assert across[1] < across[0] and tree.score(new, truth) > flat.score(new, truth) - 0.02
    family = tree.label_topic_.argmax(axis=0) // 6
    within = tree.label_topic_[np.arange(18)[:, None] // 6 == family]
    assert within.sum() > 0.75 * tree.label_topic_.sum()
    np.testing.assert_allclose(tree.label_topic_.sum(axis=0), 1)


def test_lantms_siblings_share_topics():
    counts, labels = family_counts(4, 0)
    label_topic = MAKERS["lantm"](parents=PARENTS).fit(counts, labels).label_topic_
    siblings = np.arange(18)[:, None] // 6 == label_topic.argmax(axis=0) // 6
    assert label_topic[siblings].min() > 0.02 and np.median(label_topic[~siblings]) < 0.005


def test_families_come_from_every_level_that_tells_labels_apart():
    parents = {"a": ["x", "top"], "b": ["x", "top"], "c": ["y", "top"], "d": "other"}
    assert sibling_groups(np.array(list("abcd"), dtype=object), parents) == ((0, 1), (0, 1, 2))
    for wrong, message in ((["x"], "must be a dict"), ({"1": "x"}, "none of the labels")):
        with pytest.raises(st.InputError, match=message):
            sibling_groups(np.array([1, 2]), wrong)


@pytest.mark.filterwarnings("ignore:There are 120 labels")
@pytest.mark.parametrize(("name", "n_topics"), [("lantm", 120), ("lantm", 90), ("slda", 90)])
def test_over_a_hundred_labels_are_learnt(name, n_topics, tmp_path):
    counts, labels, _ = planted_counts(1500, 120, 120, length=20, words_per_topic=4)
    model = MAKERS[name](n_topics=n_topics).fit(counts[:1200], labels[:1200])
    new, truth = counts[1200:], labels[1200:]
    assert model.score(new, truth) > (0.95 if name == "lantm" else 0.65)
    if name == "lantm":
        assert model.set_params(label_inference="elbo").score(new, truth) > 0.8 * n_topics / 120
    st.save(model, tmp_path / "model.zip")
    np.testing.assert_allclose(
        st.load(tmp_path / "model.zip").predict_proba(new[:5]),
        model.predict_proba(new)[:5],
        atol=1e-5,
    )


def test_sldas_priors_weigh_no_more_in_all_beyond_a_hundred_labels():
    def totals(n_labels, **given):
        model = st.SLDAClassifier(**given)
        response = SimpleNamespace(n_labels=n_labels, n_sides=1)
        plan = make_plan(model.get_params(), CorpusSize(9000, 4e4, 9000, 4e4), response, 0)
        return plan.n_topics * plan.doc_topic_prior, plan.n_topics * plan.topic_word_prior

    assert totals(2000) == pytest.approx(totals(100))
    assert totals(20, n_topics=200) == pytest.approx((20, 10))
    assert totals(200, doc_topic_prior=1) == pytest.approx((200, 5))
