"""Benchmarks on real corpora. Run one as `python -m benchmarks.NAME --data FOLDER`."""
