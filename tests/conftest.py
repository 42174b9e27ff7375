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
