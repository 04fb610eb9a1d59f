import pytest

from lector_widgets.spark import local_session


@pytest.fixture(scope="package")
def spark():
    """A driver and two executor processes."""
    with pytest.MonkeyPatch.context() as patch:
        # The jobs are too short to benefit from the JVM's optimizing compiler.
        patch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")
        session = local_session(executors=2)
    with session:
        session.conf.set("spark.sql.session.timeZone", "America/New_York")
        yield session


@pytest.fixture
def write_csv(tmp_path):
    """Write a table or text to a file, and return its path."""

    def write(table):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.csv"
        text = table if isinstance(table, str) else table.to_csv(index=False)
        path.write_text(text, "utf-8")
        return str(path)

    return write
