import numpy as np
import pytest
import torch

import supertopics as st
from supertopics.models.neural import pytorch, trainer
from supertopics.models.neural.decoders import ETMDecoder
from tests.planted import planted_counts

COUNTS, LABELS, _ = planted_counts()


def failing_decoder(calls):
    class Failing(ETMDecoder):
        made = 0

        def forward(self):
            Failing.made += 1
            beta, _ = super().forward()
            return beta, torch.tensor(np.nan if Failing.made in calls else 0.0)

    return Failing


def test_a_passing_non_finite_loss_is_recovered_from():
    with pytest.warns(st.SupertopicsWarning, match="epoch 2.*repeated at half the rate"):
        model = st.LANTM(6, decoder=failing_decoder([15]), max_epochs=6, random_state=0)
        model.fit(COUNTS, LABELS)
    assert len(model.history_) == 6 and np.isfinite(model.topic_word_).all()


@pytest.mark.filterwarnings("ignore::supertopics.SupertopicsWarning")
def test_a_lasting_non_finite_loss_is_reported_and_cannot_be_saved(tmp_path):
    model = st.LANTM(6, decoder=failing_decoder(range(5, 99)), random_state=0)
    with pytest.raises(st.TrainingError, match="non-finite loss: the loss's decoder penalty"):
        model.fit(COUNTS, LABELS)
    with pytest.raises(st.InputError, match="not fitted"):
        st.save(model, tmp_path / "model.zip")


def test_a_fit_interrupted_while_holding_and_cooling_resumes(tmp_path, monkeypatch):
    def fit(seed=0, **options):
        return st.LANTM(6, max_epochs=9, random_state=seed, **options).fit(COUNTS, LABELS)

    unbroken, epoch, epochs, stops = fit(), trainer.Trainer._epoch, [], [7, 2]

    def interrupted(self):
        if self.schedule.epoch in stops:
            raise KeyboardInterrupt(stops.pop())
        epochs.append(self.schedule.epoch)
        epoch(self)

    monkeypatch.setattr(trainer, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(trainer.Trainer, "_epoch", interrupted)
    while stops:
        with pytest.raises(KeyboardInterrupt):
            fit(checkpoint_dir=tmp_path)
    resumed = fit(checkpoint_dir=tmp_path)
    assert epochs == list(range(9)), "no epoch ran twice"
    for inference in ("combined", "elbo"):
        probabilities = [
            m.set_params(label_inference=inference).predict_proba(COUNTS)
            for m in (resumed, unbroken)
        ]
        np.testing.assert_array_equal(*probabilities)

    (checkpoint,) = tmp_path.iterdir()
    fit(seed=1, checkpoint_dir=tmp_path)
    assert len(epochs) == 18, "another seed starts afresh"
    checkpoint.write_bytes(checkpoint.read_bytes()[:1000])
    with pytest.warns(st.SupertopicsWarning, match="starts afresh"):
        np.testing.assert_array_equal(
            fit(checkpoint_dir=tmp_path).topic_word_, unbroken.topic_word_
        )


def test_one_very_long_document_gives_scholar_no_huge_gradient(monkeypatch):
    lengths, step = [], trainer.Adam.step

    def watched(self, rate):
        lengths.append(self.parameters[1].grad.norm().item())  # The encoder's first layer.
        step(self, rate)

    monkeypatch.setattr(trainer.Adam, "step", watched)
    counts = COUNTS[:200].toarray()
    counts[0] *= 100
    st.SCHOLAR(6, recipe="paper", max_epochs=5, random_state=0).fit(counts, LABELS[:200])
    assert 0 < max(lengths) <= 300


def test_an_edited_decoder_does_not_resume(tmp_path):
    for weight in (0, 100):
        kind = type("Mine", (ETMDecoder,), {"WEIGHT": weight})
        st.LANTM(3, decoder=kind, max_epochs=1, checkpoint_dir=tmp_path, random_state=0).fit(
            COUNTS, LABELS
        )
    assert len(list(tmp_path.iterdir())) == 2


def test_running_out_of_memory_is_explained():
    class Greedy(ETMDecoder):
        def forward(self):
            return torch.empty(2**60, dtype=torch.int8), 0.0

    with pytest.raises(st.TrainingError, match="ran out of memory with 6 topics and 120 words"):
        st.LANTM(6, decoder=Greedy).fit(COUNTS, LABELS)


def test_a_pytorch_that_is_too_old_is_named(monkeypatch):
    assert pytorch.pytorch_obstacle() is None
    monkeypatch.setattr(pytorch, "version", lambda name: "2.9.1+cpu")
    with pytest.raises(st.MissingExtraError, match=r"2\.9\.1\+cpu is installed.*2\.13 or later"):
        st.ETM(2).fit(COUNTS)


def test_a_small_fit_takes_one_thread_and_gives_the_others_back():
    seen, before = set(), torch.get_num_threads()

    class Watching(ETMDecoder):
        def forward(self):
            seen.add(torch.get_num_threads())
            return super().forward()

    torch.set_num_threads(3)
    try:
        st.LANTM(3, decoder=Watching, max_epochs=1).fit(COUNTS, LABELS)
        assert (seen, torch.get_num_threads()) == ({1}, 3)
    finally:
        torch.set_num_threads(before)
