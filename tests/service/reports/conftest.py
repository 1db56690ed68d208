"""One offline browser for the report tests."""

import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    executable_path = shutil.which("chromium") or shutil.which("chromium-browser")
    if executable_path is None:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable_path)


@pytest.fixture
def open_page(browser):
    """Yield a function that loads HTML offline; fail on a request, console message or dialog."""
    context, browser_events = browser.new_context(offline=True), []
    page = context.new_page()
    page.on("request", lambda request: browser_events.append(request.url))
    page.on("console", lambda message: browser_events.append(message.text))
    page.on("dialog", lambda dialog: (browser_events.append("a script ran"), dialog.dismiss()))

    def load_html(html):
        page.set_content(html)
        return page

    yield load_html
    context.close()
    assert [event for event in browser_events if not event.startswith("data:")] == []
