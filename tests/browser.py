"""A real server and a real Chromium, for the dashboard's tests."""

import csv
import shutil
import subprocess
from contextlib import contextmanager

from support import COMMAND

TIMEOUT_MS = 120_000
TALL = 32_000
"""A window this tall has every chart on screen, and so draws them all."""

SETTLED = """() => [...document.querySelectorAll("[data-state]")].every((it) => {
  const { top, bottom, height } = it.getBoundingClientRect();
  const { state } = it.dataset;
  return !/loading|refining/.test(state) && !(state === "waiting" && height && bottom > 0 && top < innerHeight);
})"""


@contextmanager
def serving(*arguments):
    """Runs a command that serves the dashboard, and gives its address."""
    command = [*COMMAND, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield next(word for line in server.stdout for word in line.split() if "://" in word)
        finally:
            server.terminate()


def served(home):
    return serving("serve", "--port", 0, "--home", home)


def launch(playwright):
    path = shutil.which("chromium") or shutil.which("google-chrome")
    return playwright.chromium.launch(executable_path=path)


def settle(page):
    page.wait_for_function(SETTLED)


def show(page, card):
    page.evaluate("id => document.getElementById(id).scrollIntoView()", card)
    settle(page)
    return page.locator(f"#{card}")


@contextmanager
def visit(browser, url, *, width=1280, height=800, scheme="light", before=None, faults=False):
    """Opens the page. Unless `faults` are expected, any error in the console fails the test."""
    size = {"width": width, "height": height}
    with browser.new_context(viewport=size, color_scheme=scheme) as context:
        context.set_default_timeout(TIMEOUT_MS)
        page = context.new_page()
        errors, requests = [], []
        page.on("console", lambda it: it.type in ("error", "warning") and errors.append(it.text))
        page.on("pageerror", lambda it: errors.append(str(it)))
        context.on("request", lambda it: requests.append(it.url.removeprefix("blob:")))
        if before:
            before(page)
        page.goto(url)
        if not faults:
            page.wait_for_selector("#console", state="attached")
            settle(page)
        yield page
        origin = "/".join(url.split("/")[:3])
        assert [it for it in requests if not it.startswith(f"{origin}/")] == []
        assert faults or errors == []


def states(page):
    """Each chart that is not hidden, by its id."""
    return dict(
        page.eval_on_selector_all(".card:visible", "c => c.map(i => [i.id, i.dataset.state])")
    )


def tile(page, metric):
    value = page.locator(f".tile[data-metric={metric}] data").get_attribute("value")
    return float(value) if value else None


def download(page, button):
    with page.expect_download() as saved:
        button.click()
    with saved.value.path().open(newline="", encoding="utf-8-sig") as file:
        return saved.value.suggested_filename, list(csv.DictReader(file))


def table_rows(card):
    """What a chart's table view holds, with numbers unrounded."""
    if not card.locator(".raw").count():
        card.get_by_role("button", name="Table:").click()
    return card.locator(".raw table").evaluate(
        """(table) => [...table.tBodies[0].rows].map((row) => Object.fromEntries([...row.cells].map(
          (cell, i) => [table.rows[0].cells[i].textContent, cell.firstElementChild
            ? Number(cell.firstElementChild.value)
            : cell.textContent === "\u2013" ? null : cell.textContent])))"""
    )
