"""The system's Chromium, driven by Playwright."""

import os
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from testkit.deployment import API_KEY
from testkit.servers import find_executable

_CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
TIMEOUT_MS = int(os.environ.get("BROWSER_TIMEOUT_MS", 120_000))
DESKTOP_VIEWPORT = {"width": 1280, "height": 900}
PHONE_VIEWPORT = {"width": 390, "height": 800}


@contextmanager
def open_browser():
    """Yield a new headless browser."""
    executable = find_executable("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=_CHROMIUM_FLAGS)
        yield browser
        browser.close()


def create_page(browser, viewport=DESKTOP_VIEWPORT, **options):
    """Return a page with its own storage. `options` are those of Playwright's `new_context`."""
    page = browser.new_context(viewport=viewport, locale="en-GB", **options).new_page()
    page.set_default_timeout(TIMEOUT_MS)
    return page


@contextmanager
def open_browser_page():
    """Yield a page of `DESKTOP_VIEWPORT` in a new headless browser."""
    with open_browser() as browser:
        yield create_page(browser)


def sign_in(page, url, api_key=API_KEY):
    """Open the web UI at `url` in `page`, and submit `api_key`."""
    page.goto(url)
    page.get_by_label("API key").fill(api_key)
    page.keyboard.press("Enter")


def collect_page_errors(page, origin):
    """Return a list that collects script errors, CSP violations and requests outside `origin`."""
    errors = []

    def on_console_message(message):
        if "Policy" in message.text or "Trusted" in message.text:
            errors.append(message.text)

    def on_request(request):
        if not request.url.removeprefix("blob:").startswith(origin):
            errors.append(request.url)

    page.on("pageerror", lambda error: errors.append(error.stack or error.message))
    page.on("console", on_console_message)
    page.on("request", on_request)
    return errors


def choose_files(page, label, contents_by_name):
    """Give the files `contents_by_name` to the file button `label`."""
    files = [
        {"name": name, "mimeType": "", "buffer": data} for name, data in contents_by_name.items()
    ]
    page.get_by_label(label).set_input_files(files)


def has_horizontal_overflow(page):
    """Return True if the page, or its main element, scrolls horizontally."""
    return page.evaluate(
        "[...document.querySelectorAll('html, main')].some(e => e.scrollWidth > e.clientWidth)"
    )
