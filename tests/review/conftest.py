import pytest

from tests.review.review_fixtures import create_count_topics, create_session


@pytest.fixture
def path(tmp_path):
    return tmp_path / "review.jsonl"


@pytest.fixture(scope="session")
def topics():
    return create_count_topics()


@pytest.fixture
def session(path, topics):
    return create_session(path, topics)
