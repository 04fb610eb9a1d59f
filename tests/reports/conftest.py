import pytest

from tests.reports.report_fixtures import create_course


@pytest.fixture(scope="package")
def course(tmp_path_factory):
    return create_course(tmp_path_factory.mktemp("private-directory"))
