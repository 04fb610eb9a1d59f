"""Reading measures and TrueLearn replay on Apache Spark."""

try:
    import pyarrow  # noqa: F401
    import pyspark  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"Lector needs {error.name} to run on Spark. In Lector's directory, run: "
        'pip install ".[spark]"',
        name=error.name,
    ) from error

from lector_widgets.spark.learners import replay
from lector_widgets.spark.logs import SparkLogs, read_logs
from lector_widgets.spark.session import local_session

__all__ = ["SparkLogs", "local_session", "read_logs", "replay"]
