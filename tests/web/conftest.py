import os
import shutil
from contextlib import ExitStack

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from ncgt_stream.web.server import Server
from tests.web.helpers import DESKTOP, PHONE, Service, triangles

CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-smooth-scrolling",
    "--disable-sync",
    "--no-first-run",
]


@pytest.fixture(autouse=True)
def no_token_from_outside(monkeypatch):
    monkeypatch.delenv("NCGT_TOKEN", raising=False)
    monkeypatch.delenv("NCGT_TOKEN_FILE", raising=False)


@pytest.fixture
def serve():
    """Starts a real server on a free port, with an empty engine."""
    with ExitStack() as stack:

        def start(listen="127.0.0.1:0", **options):
            server = stack.enter_context(Server(listen, **options))
            return Service(server, stack.enter_context(httpx.Client(base_url=server.url, trust_env=False)))

        yield start


@pytest.fixture
def service(serve):
    """Serves two triangles joined by c-d."""
    started = serve()
    started.add(triangles())
    return started


@pytest.fixture(scope="package")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)


@pytest.fixture
def page(browser, request):
    """A page that fails its test on a script error, a dialog or a breach of its content policy."""
    width = getattr(request, "param", DESKTOP)
    phone = width == PHONE
    page = browser.new_page(viewport={"width": width, "height": 850}, is_mobile=phone, has_touch=phone)
    faults, page.requests = [], []
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("dialog", lambda dialog: (faults.append(f"dialog: {dialog.message}"), dialog.dismiss()))
    page.on("request", lambda request: page.requests.append(request.url))

    def note(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            faults.append(message.text)

    page.on("console", note)
    yield page
    found = list(faults)
    page.close()
    assert not found
