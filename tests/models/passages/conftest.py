import pytest

from supertopics.models.passages import PassageRegressor
from tests.reviews import reviews


@pytest.fixture(scope="package")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("embeddings")


@pytest.fixture(scope="package")
def table():
    return reviews(500, waiting=(0.1, 0.1))


@pytest.fixture(scope="package")
def regressor(table, cache):
    return PassageRegressor(8, cache_dir=cache, random_state=0).fit(table.review, table.stars)
