import os
import signal

import pytest

# The corpora here are tiny, so threads gain nothing, and on a busy machine they spin for minutes.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")


@pytest.fixture(autouse=True)
def ctrl_c_interrupts():
    """A run started in the background inherits an ignored SIGINT, which no test could then send."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


@pytest.fixture(scope="session", autouse=True)
def words_are_encoded_once():
    """Half of a tiny fit's time goes on encoding the same stock words, so fits share theirs."""
    from supertopics.models.passages.reading import Lexicon
    from supertopics.text.encoders import DEFAULT_ENCODER, MULTILINGUAL_ENCODER

    known, start = {DEFAULT_ENCODER: {}, MULTILINGUAL_ENCODER: {}}, Lexicon.__init__

    def sharing(lexicon, reader, *others):
        start(lexicon, reader, *others)
        if reader.encoder.name in known:
            lexicon._known = known[reader.encoder.name].setdefault(reader.encoder.cache_key, {})

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Lexicon, "__init__", sharing)
        yield
