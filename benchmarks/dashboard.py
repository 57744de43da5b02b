"""Measures the dashboard's budgets in Chromium, against a home that is already built.

    python benchmarks/dashboard.py HOME [--loads 10] [--changes 20]

It exits with 1 if a budget is missed. The budgets are set for 42 months of three services.
"""

import argparse
import itertools
import random
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

VIEWPORT = {"width": 1280, "height": 800}

# The time of the frame after the one that first holds the headline figures.
WATCH_HEADLINE = """
window.headline = new Promise((resolve) => {
  new MutationObserver((_, observer) => {
    if (!document.querySelector(".tile data")) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
  }).observe(document, { childList: true, subtree: true });
});
"""

SETTLED = """() => [...document.querySelectorAll("[data-state]")].every((it) => {
  const { top, bottom, height } = it.getBoundingClientRect();
  const seen = height && bottom > 0 && top < innerHeight;
  return it.dataset.state !== "loading" && !(seen && it.dataset.state === "waiting");
})"""

# From the change event to the frame after everything on screen is drawn, intervals and all.
TIME_CHANGE = """([name, value]) => new Promise((resolve) => {
  const seen = [...document.querySelectorAll("[data-state]")].filter((it) => {
    const { top, bottom, height } = it.getBoundingClientRect();
    return height && bottom > 0 && top < innerHeight;
  });
  const start = performance.now();
  const times = {};
  const stages = { drawn: /loading|waiting/, complete: /loading|waiting|refining/ };
  const observer = new MutationObserver(() => {
    for (const [stage, busy] of Object.entries(stages)) {
      if (stage in times || seen.some((it) => busy.test(it.dataset.state))) continue;
      times[stage] = null;
      requestAnimationFrame(() => setTimeout(() => {
        times[stage] = performance.now() - start;
        if (stage === "complete") (observer.disconnect(), resolve(times));
      }));
    }
  });
  for (const it of seen) observer.observe(it, { attributeFilter: ["data-state"] });
  const control = document.querySelector(`#filters [name=${name}], #filters [value="${value}"].chip`);
  if (name === "service") return control.click();
  control.value = value;
  control.dispatchEvent(new Event("change"));
})"""


def settle(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done, 30)))")
    page.wait_for_function(SETTLED, timeout=120_000)


def headline_times(browser, url, loads):
    for _ in range(loads):
        with browser.new_context(viewport=VIEWPORT) as context:
            page = context.new_page()
            page.add_init_script(WATCH_HEADLINE)
            page.goto(url, wait_until="commit")
            yield page.evaluate("window.headline")


def scroll_through(page, url):
    """Every request of a first visit, as its address and the bytes of its body on the wire."""
    finished = []
    page.context.on("requestfinished", lambda request: finished.append(request))
    page.goto(url)
    page.wait_for_selector("#console")
    settle(page)
    while page.evaluate("scrollY + innerHeight < document.documentElement.scrollHeight - 1"):
        page.evaluate("scrollBy(0, innerHeight * 0.8)")
        settle(page)
    if failed := page.locator("[data-state=failed]").all_inner_texts():
        sys.exit(f"A chart failed: {failed[0]}")
    return [(it.url, it.sizes()["responseBodySize"]) for it in finished if it.url.startswith(url)]


def filter_changes(page, rng):
    """Each filter in turn is set and then put back, on dates that are new each time."""

    def values(name):
        return page.eval_on_selector_all(
            f"#filters [name={name}] option", "o => o.map(i => i.value)"
        )

    def other(name, among):
        now = page.input_value(f"#filters [name={name}]")
        return rng.choice([it for it in among if it != now] or among)

    months = values("from")
    services = page.eval_on_selector_all(".chip:enabled", "o => o.map(i => i.value)")
    third = max(2, len(months) // 3)
    for name in itertools.cycle(["operator", "day_type", "borough", "zone", "service"]):
        if name == "service" and not services:
            continue
        on = rng.choice(services if name == "service" else values(name)[1:])
        yield name, on
        if len(months) > 4:
            yield "from", other("from", months[:third])
        yield name, on if name == "service" else ""
        if len(months) > 4:
            yield "to", other("to", months[-third:])


def change_times(page, url, changes):
    """At each screenful of charts. A first round loads whatever the filters need, and is not timed."""
    rng = random.Random(0)
    page.goto(url)
    page.wait_for_selector("#console")
    stops = page.eval_on_selector_all(".card:visible", "cards => cards.map(it => it.id)")
    times, last = {}, None
    for stop in stops:
        page.evaluate("id => document.getElementById(id).scrollIntoView()", stop)
        settle(page)
        if last == (last := page.evaluate("scrollY")):
            continue
        for index, change in enumerate(itertools.islice(filter_changes(page, rng), 2 * changes)):
            page.evaluate("id => document.getElementById(id).scrollIntoView()", stop)
            settle(page)
            taken = page.evaluate(TIME_CHANGE, change)
            if index >= changes:
                times.setdefault(stop, []).append(taken)
        page.evaluate("document.querySelector('.reset').click()")
    return times


def p95(values):
    return statistics.quantiles(values, n=20, method="inclusive")[-1]


def measure(url, site, loads, changes):
    """Each budget: its name, the measured value, its limit if it has one, and its unit."""
    sizes = [path.stat().st_size for path in site.rglob("*") if path.is_file()]
    yield "Published", sum(sizes) / 1e6, 67, "MB"
    yield "Largest file", max(sizes) / 1e6, 95, "MB"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport=VIEWPORT)
        fetched = scroll_through(page, url)
        data = [size for address, size in fetched if address.startswith(f"{url}data/")]
        yield "Data fetched, scrolling through", sum(data) / 1e6, 4.8, "MB"
        yield "Requests for data", len(data), None, ""
        yield "Requests in all", len(fetched), 90, ""
        yield (
            "Page and engine fetched",
            (sum(it for _, it in fetched) - sum(data)) / 1e6,
            None,
            "MB",
        )
        if loads:
            times = list(headline_times(browser, url, loads))
            yield "Headline on screen, median", statistics.median(times), 300, "ms"
            yield "Headline on screen, slowest", max(times), None, "ms"
        if changes:
            by_stop = change_times(page, url, changes)
            for stop, own in by_stop.items():
                yield (
                    f"  at {stop}, median",
                    statistics.median(it["drawn"] for it in own),
                    None,
                    "ms",
                )
            every = [it for own in by_stop.values() for it in own]
            yield (
                "Filter change, median",
                statistics.median(it["drawn"] for it in every),
                None,
                "ms",
            )
            yield "Filter change, 95th percentile", p95([it["drawn"] for it in every]), 100, "ms"
            yield "  with the tiles' intervals", p95([it["complete"] for it in every]), None, "ms"


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("home", type=Path)
    parser.add_argument("--loads", type=int, default=10, help="first visits to time")
    parser.add_argument("--changes", type=int, default=20, help="changes to time at each screenful")
    given = parser.parse_args()
    command = [
        sys.executable,
        "-m",
        "cityflow_assets",
        "serve",
        "--port",
        "0",
        "--home",
        given.home,
    ]
    missed = False
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = next((it for it in server.stdout.readline().split() if "://" in it), None)
            if url is None:
                return 1
            site = given.home / "current" / "site"
            for name, value, limit, unit in measure(url, site, given.loads, given.changes):
                over = limit is not None and value > limit
                missed |= over
                budget = "" if limit is None else f"{'MISSES' if over else 'within'} {limit} {unit}"
                print(
                    f"{name:36}{value:8.{2 if unit == 'MB' else 0}f} {unit:4}{budget}", flush=True
                )
        finally:
            server.terminate()
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
