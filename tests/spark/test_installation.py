import os
import subprocess
import sys


def get_last_stderr_line(code, **environment):
    command = [sys.executable, "-c", code]
    process = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    return process.stderr.splitlines()[-1]


def test_missing_extra_error_has_install_command():
    code = "import sys; sys.modules['pyspark'] = None; import lector_widgets.spark"
    assert 'pip install ".[spark]"' in get_last_stderr_line(code)


def test_missing_java_error_has_install_command(tmp_path):
    code = "from lector_widgets.spark import local_session; local_session()"
    assert "apt install default-jre-headless" in get_last_stderr_line(code, JAVA_HOME=str(tmp_path))
