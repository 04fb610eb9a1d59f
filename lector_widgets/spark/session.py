"""A local Spark session, for testing a job before it runs on a cluster."""

import os
import sys
from typing import Any

from pyspark.errors import PySparkRuntimeError
from pyspark.sql import SparkSession

from lector_widgets.validation import validate_integer

_LOOPBACK = "127.0.0.1"
_EXECUTOR_MEMORY_MB = 1024  # for each executor's JVM, excluding its Python workers


def local_session(executors: int | None = None) -> SparkSession:
    """Start a Spark session bound to 127.0.0.1, or return the running session.

    Args:
        executors: The number of executor processes. None uses every core in one process.

    Returns:
        The `SparkSession`.

    Raises:
        RuntimeError: If Spark cannot start Java. It needs version 17 or 21.
    """
    master = "local[*]"
    settings: dict[str, Any] = {"spark.driver.host": _LOOPBACK, "spark.ui.enabled": False}
    if executors is not None:
        executor_count = validate_integer("executors", executors)
        master = f"local-cluster[{executor_count},1,{_EXECUTOR_MEMORY_MB}]"
        # The first job waits until all executors have registered.
        settings |= {"spark.cores.max": executors, "spark.scheduler.minRegisteredResourcesRatio": 1}
    # Spark reads these only from the environment.
    os.environ["SPARK_LOCAL_IP"] = _LOOPBACK
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    try:
        return SparkSession.builder.master(master).config(map=settings).getOrCreate()
    except PySparkRuntimeError as error:
        if error.getCondition() != "JAVA_GATEWAY_EXITED":
            raise
        raise RuntimeError(
            "Spark did not start. It needs Java 17 or 21, on PATH or in JAVA_HOME. On Debian or "
            "Ubuntu, run: sudo apt install default-jre-headless. With conda: conda install "
            "-c conda-forge openjdk=21"
        ) from error
