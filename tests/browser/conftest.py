"""A real `remembot up`, seen through Chromium."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.ops.running import Running

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
NO_OTHER_HOST = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True},
}
REPORT_VIOLATIONS = """addEventListener("securitypolicyviolation", (event) =>
    console.error(`${location.pathname} breaks ${event.effectiveDirective}: ${event.blockedURI}`))"""
PATIENCE_MS = 60_000


@contextmanager
def launched():
    if CHROMIUM is None:
        pytest.skip("The browser tests need Chromium on PATH. On Debian: apt install chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[*QUIET, NO_OTHER_HOST])


@pytest.fixture(scope="package")
def chromium():
    with launched() as browser:
        yield browser


@pytest.fixture(scope="package")
def running(chromium, fakes, fake_stripe, tmp_path_factory):
    service = Running(tmp_path_factory.mktemp("browser"), *fakes)
    service.start(**fake_stripe.settings, OUTBOUND_ALLOWED_NETWORKS="127.0.0.1/32")
    yield service
    service.stop()


@pytest.fixture
def faults():
    return []


@pytest.fixture(params=SCREENS)
def page(request, chromium, running, fakes, faults):
    """Fails its test on a console error, a policy violation, a request to another host, or a page that is too wide."""
    for fake in fakes:
        fake.reset()
    context = chromium.new_context(base_url=running.url, locale="en", **SCREENS[request.param])
    context.set_default_timeout(PATIENCE_MS)
    context.on("request", lambda sent: urlsplit(sent.url).hostname in ("127.0.0.1", None) or faults.append(sent.url))
    context.add_init_script(f"""addEventListener("load", () => {{
        if (document.documentElement.scrollWidth > {SCREENS[request.param]["viewport"]["width"]})
            console.error(`${{location.pathname}} is wider than the screen`);
    }})""")
    context.add_init_script(REPORT_VIOLATIONS)
    opened = context.new_page()
    opened.on(
        "console",
        lambda message: message.type == "error" and faults.append(f"{message.text} {message.location['url']}"),
    )
    opened.on("pageerror", lambda error: faults.append(str(error)))
    yield opened
    context.close()
    assert faults == []
