import os

# The corpora here are tiny, so threads gain nothing, and on a busy machine they spin for minutes.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")
