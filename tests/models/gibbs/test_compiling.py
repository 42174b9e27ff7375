import errno

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

from supertopics.models.gibbs.kernels import kernel


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))


def compiled_afresh():
    def double(value):
        return 2 * value

    return kernel(double)


def test_a_kernel_is_loaded_from_the_cache_unless_that_is_cut_short(tmp_path):
    first, second, third = (compiled_afresh() for _ in range(3))
    assert first(2) == second(2) == 4 and second.stats.cache_hits
    for file in tmp_path.rglob("*.nbc"):
        file.write_bytes(file.read_bytes()[:100])
    assert third(2) == 4 and not third.stats.cache_hits


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS, errno.EACCES])
def test_a_cache_that_cannot_be_written_costs_nothing(code, monkeypatch):
    def refuse(*arguments):
        raise OSError(code, "refused")

    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", refuse)
    assert compiled_afresh()(2) == 4
