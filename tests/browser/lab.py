"""Drives a real JupyterLab in Chromium, with requests to all other URLs blocked."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import nbformat
from playwright.sync_api import sync_playwright

SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none"},
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
}


@contextmanager
def serve_jupyter(directory, command=("jupyterlab",), python=sys.executable):
    """Run JupyterLab on `directory / "root"`, and yield its URL and token."""
    root, token = directory / "root", secrets.token_hex(8)
    root.mkdir(exist_ok=True)
    for name, values in SETTINGS.items():
        path = directory / "settings" / "@jupyterlab" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    subdirectories = {
        "JUPYTER_CONFIG_DIR": "config",
        "JUPYTER_DATA_DIR": "data",
        "JUPYTER_RUNTIME_DIR": "runtime",
        "JUPYTERLAB_SETTINGS_DIR": "settings",
        "JUPYTERLAB_WORKSPACES_DIR": "workspaces",
    }
    environment = {name: str(directory / path) for name, path in subdirectories.items()}
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
        "--expose-app-in-browser",
        "--LabApp.extension_manager=readonly",
        f"--IdentityProvider.token={token}",
    ]
    with (directory / "server.log").open("w") as log:
        server = subprocess.Popen(
            [python, "-m", *command, *options],
            cwd=root,
            env=os.environ | environment,
            stdout=log,
            stderr=log,
        )
    try:
        for _ in range(600):
            assert server.poll() is None, (directory / "server.log").read_text()
            if any((directory / "runtime").glob("jpserver-*-open.html")):
                break
            time.sleep(0.1)
        info = json.loads(next((directory / "runtime").glob("jpserver-*.json")).read_text())
        wait_for_port(info["port"])
        yield info["url"], token
    finally:
        server.terminate()
        server.wait(30)


def wait_for_port(port):
    """Wait until the server listens, which it starts to do after writing its runtime files."""
    for _ in range(600):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    raise TimeoutError(f"No server is listening on port {port} after 60 s")


@contextmanager
def launch_chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser
        browser.close()


class Lab:
    """One browser tab on JupyterLab."""

    def __init__(self, browser, server, root, width=1400, height=1000, **options):
        url, token = server
        self.root, self.outside, self.errors = root, [], []
        self.page = browser.new_page(viewport={"width": width, "height": height}, **options)
        self.page.set_default_timeout(120_000)
        self.page.route(lambda request_url: not request_url.startswith(url), self._block_request)
        self.page.on("pageerror", lambda error: self.errors.append(error.stack))
        self.load_page(url, token)

    def load_page(self, url, token):
        self.page.goto(f"{url}lab?token={token}&reset")
        self.page.wait_for_function("window.jupyterapp?.restored.then(() => true)")
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")

    def _block_request(self, route):
        self.outside.append(route.request.url)
        route.abort()

    def command(self, name, **arguments):
        script = "async ([name, args]) => { await jupyterapp.commands.execute(name, args) }"
        self.page.evaluate(script, [name, arguments])

    def open(self, *cells):
        """Open a new notebook and run its cells."""
        name = f"{secrets.token_hex(4)}.ipynb"
        notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)])
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(notebook, self.root / name)
        self.command("docmanager:open", path=name)
        self.run_all()

    def run_all(self):
        self.page.wait_for_function(
            "jupyterapp.shell.currentWidget.sessionContext?.session?.kernel?.status === 'idle'"
        )
        self.command("notebook:run-all-cells")
        assert (
            not self.find("[data-mime-type='application/vnd.jupyter.stderr']")
            .filter(has_text="Traceback")
            .all_inner_texts()
        )

    def restart_kernel(self):
        self.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")

    def find(self, selector):
        current = self.page.evaluate("jupyterapp.shell.currentWidget.id")
        return self.page.locator(f"[id='{current}']").locator(selector)

    def python(self, code):
        """Run code in the notebook's kernel, and return the repr of its last expression."""
        return self.page.evaluate(
            """async (code) => {
                const { kernel } = jupyterapp.shell.currentWidget.sessionContext.session;
                const future = kernel.requestExecute({ code });
                let result = null;
                future.onIOPub = ({ header, content }) => {
                    if (header.msg_type === "execute_result") result = content.data["text/plain"];
                    if (header.msg_type === "error") result = `${content.ename}: ${content.evalue}`;
                };
                await future.done;
                return result;
            }""",
            code,
        )

    def wait_for_value(self, code, expected):
        """Poll until `code` evaluates to `expected`, since widget messages are asynchronous."""
        for _ in range(100):
            if (actual := self.python(code)) == repr(expected):
                return
            time.sleep(0.1)
        raise AssertionError(f"Expected {code} to be {expected!r}; got {actual}")

    def close(self):
        self.page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
        self.page.close()
