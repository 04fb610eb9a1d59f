"""`lector lab` adds its page config to the user's server settings."""

import json
import re
from urllib.request import urlopen

import pytest

from tests.browser.lab import serve_jupyter

SETTINGS = {"headers": {"X-Frame-Options": "DENY"}, "page_config_data": {"schoolName": "Kyushu"}}


@pytest.mark.parametrize("source", ["jupyter_server_config", "jupyter_lab_config", "command line"])
def test_user_tornado_settings_are_kept(tmp_path, source):
    (tmp_path / "root" / "statistics").mkdir(parents=True)
    command = ["lector_widgets", "lab", "statistics"]
    if source == "command line":
        command.append(f"--ServerApp.tornado_settings={SETTINGS!r}")
    else:
        (tmp_path / "config").mkdir()
        config = f"c.ServerApp.tornado_settings = {SETTINGS!r}"
        (tmp_path / "config" / f"{source}.py").write_text(config)
    with (
        serve_jupyter(tmp_path, command) as (url, token),
        urlopen(f"{url}lab?token={token}") as response,
    ):
        assert response.headers["X-Frame-Options"] == "DENY"
        html = response.read().decode()
    page_config = json.loads(
        re.search(r'id="jupyter-config-data"[^>]*>(.*?)</script>', html, re.S)[1]
    )
    assert page_config["schoolName"] == "Kyushu"
    assert page_config["lectorOpen"] == "statistics"
