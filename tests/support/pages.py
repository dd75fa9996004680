"""Drives pages in the system's Chromium."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.servers import CHROMIUM_FLAGS, program

PHONE = {"width": 390, "height": 800}
expect.set_options(timeout=90_000)


@contextmanager
def browser_page(**options):
    """It fails at the end if a script threw or broke the page's content security policy."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=CHROMIUM_FLAGS)
        page, errors = browser.new_context(**options).new_page(), []
        page.set_default_timeout(90_000)
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("console", lambda line: "Security Policy" in line.text and errors.append(line.text))
        page.on("dialog", lambda dialog: dialog.accept())
        yield page
        assert errors == []


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def draw(page, kind, strokes):
    page.locator("label", has_text=kind).first.click()
    page.locator("canvas").scroll_into_view_if_needed()
    box = page.locator("canvas").bounding_box()
    for stroke in strokes:
        for index, (x, y) in enumerate(stroke):
            page.mouse.move(box["x"] + 1 + x * (box["width"] - 2), box["y"] + 1 + y * (box["height"] - 2))
            if index == 0:
                page.mouse.down()
        page.mouse.up()
