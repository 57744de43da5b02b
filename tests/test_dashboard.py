"""The dashboard in Chromium, on the demo and on the real green months."""

import functools
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlencode

import pytest
from browser import TALL, download, served, settle, show, states, table_rows, tile, visit
from support import query

from cityflow_assets.core.months import parse_months
from cityflow_assets.home.release import SYNTHETIC_NOTE
from cityflow_assets.warehouse.metrics.query import PARTS, Question, answer_sql
from cityflow_assets.warehouse.reading import open_warehouse

PANELS = [
    "week",
    "places",
    "hours",
    "share",
    "drivers",
    "congestion",
    "explore",
    "trust",
    "origins",
]
NO_BIKES = "service <> 'citibike'"


@pytest.fixture(scope="module")
def green(green_home):
    with served(green_home.root) as url:
        yield url


def trips(home, where="true"):
    return query(home, f"select count(*) from fct_trip where {NO_BIKES} and {where}")[0][0]


def not_ready(page):
    return {name: state for name, state in states(page).items() if state != "ready"}


def assert_every_question_is_answered(page):
    for panel in PANELS:
        answer = page.locator(f"#{panel} .answer")
        assert answer.get_attribute("data-state") == "ready", answer.inner_text()
        assert answer.inner_text().strip().endswith("."), panel
    assert not any(word in page.inner_text("main") for word in ("NaN", "undefined", "[object"))


def test_every_chart_of_the_demo_has_a_tooltip_a_table_a_csv_and_its_sql(browser, demo):
    with visit(browser, demo, height=TALL) as page:
        assert not_ready(page) == {"report-trips": "empty", "report-farebox": "empty"}
        assert_every_question_is_answered(page)
        assert page.locator("body > :first-child").inner_text().strip() == SYNTHETIC_NOTE
        [unchecked] = page.locator("#checks tbody tr", has_text="Not run").all_inner_texts()
        assert "of the TLC's report" in unchecked
        charts = [name for name, state in states(page).items() if state == "ready"]
        assert len(charts) >= 28
        page.set_viewport_size({"width": 1280, "height": 800})
        for name in charts:
            card = show(page, name)
            marks = card.locator(
                ".zones path, [aria-label=line] path, [aria-label=dot] circle, rect, tbody tr"
            )
            if name in ("headline", "catalogue"):
                assert card.locator("[title]").count()
            else:
                assert hover(page, card, marks), name
            file, rows = download(page, card.get_by_role("button", name="CSV:"))
            assert file.startswith(f"cityflow-synthetic-{name}") and file.endswith(".csv")
            assert {row["synthetic_note"] for row in rows} == {SYNTHETIC_NOTE}
            card.get_by_role("button", name="Table:").dispatch_event("click")
            assert card.locator(".raw tbody tr").count() == min(len(rows), 500)
            card.get_by_role("button", name="SQL:").dispatch_event("click")
            assert "select" in card.locator(".drawer pre").inner_text()


def hover(page, card, marks):
    """Points at the chart's marks until a tooltip shows, and gives its text."""
    points = marks.evaluate_all(
        """(marks) => marks.slice(-40).map((it) => {
          if (!it.getTotalLength || it.closest(".zones, .lineage")) {
            const box = it.getBoundingClientRect();
            return [box.x + box.width / 2, box.y + box.height / 2];
          }
          const { x, y } = it.getPointAtLength(it.getTotalLength() / 2).matrixTransform(it.getScreenCTM());
          return [x, y];
        })"""
    )
    arcs = card.locator("[aria-label=arrow] path")
    if arcs.count():
        box = arcs.last.bounding_box()
        points.insert(0, (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2))
    page.mouse.move(0, 0)
    page.keyboard.press("Escape")
    for x, y in points:
        page.mouse.move(x, y)
        if page.locator(".tooltip").is_visible():
            return page.inner_text(".tooltip")
    return None


def test_the_real_months_fit_a_phone_in_the_dark(browser, green, green_home):
    with visit(browser, green, width=390, height=TALL, scheme="dark") as page:
        assert set(not_ready(page)) <= {"report-trips", "report-farebox"}
        assert "failed" not in not_ready(page).values()
        assert_every_question_is_answered(page)
        assert "this release has none" in page.inner_text("#drivers .answer")
        assert "ynthetic" not in page.inner_text("#notices")
        assert tile(page, "trips") == trips(green_home)
        page.click(".opener")
        page.select_option("[name=zone]", label="East Harlem North")
        settle(page)
        assert tile(page, "trips") == trips(green_home, "pickup_zone_id = 74")
        for name in ("Table:", "SQL:"):
            page.locator("#daily-trips").get_by_role("button", name=name).click()
            assert page.evaluate("document.documentElement.scrollWidth") == 390
        dark = page.evaluate("getComputedStyle(document.body).backgroundColor")
        page.click("#theme")
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") != dark

        fee = page.locator("#null-rates")
        _, rows = download(page, fee.get_by_role("button", name="CSV:"))
        existed = [
            it["source_month"]
            for it in rows
            if it["column_name"] == "cbd_congestion_fee_usd" and float(it["null_rate"]) < 1
        ]
        assert (min(existed), len(existed)) == ("2025-01-01", 12)


def test_each_filter_narrows_the_trips_and_back_undoes_it(browser, demo, demo_home):
    steps = [
        ("from", "2023-03", "source_month >= '2023-03-01'"),
        ("to", "2024-10", "source_month <= '2024-10-01'"),
        ("service", "yellow", "service <> 'yellow'"),
        ("operator", "Uber", "operator = 'Uber'"),
        ("day_type", "weekend", "isodow(pickup_at) > 5"),
        ("borough", "Queens", "pickup_borough = 'Queens'"),
        ("zone", "132", "pickup_zone_id = 132"),
    ]
    with visit(browser, demo) as page:
        counts, tests = [trips(demo_home)], []
        for name, value, test in steps:
            if name == "service":
                page.locator(f".chip[value={value}]").press("Space")
            else:
                page.select_option(f"#filters [name={name}]", value)
            settle(page)
            tests.append(test)
            counts.append(trips(demo_home, " and ".join(tests)))
            assert 0 < tile(page, "trips") == counts[-1] < counts[-2], name
        narrowest = page.url
        for count in reversed(counts[:-1]):
            page.go_back()
            settle(page)
            assert tile(page, "trips") == count

        show(page, "zone-map").locator(".zones path").nth(137).click()
        assert page.input_value("#filters [name=zone]") == "138"
        show(page, "headline")
        assert tile(page, "trips") == trips(demo_home, "pickup_zone_id = 138")
        page.click(".reset")
        settle(page)
        assert (page.url, tile(page, "trips")) == (demo, counts[0])

    with visit(browser, narrowest, width=390, height=TALL) as page:
        assert tile(page, "trips") == counts[-1]
        assert "failed" not in states(page).values()
        assert page.inner_text("#daily-trips .caveat") == ""
        assert page.inner_text("#durations .caveat") == (
            "Not filtered by borough or zone. Kept by year, so this shows all of 2023 to 2024."
        )
        assert page.evaluate("document.documentElement.scrollWidth") == 390


def warehouse_answers(home, where):
    with open_warehouse(home) as (db, catalogue):
        [(services,)] = db.execute(
            f"select list(distinct service) from mart_source_audit where {NO_BIKES}"
        ).fetchall()
        names = list(catalogue.metrics)
        question = Question(names, where={"service": services} | where)
        values = iter(db.execute(answer_sql(db, catalogue, question)).fetchall()[0])
    return {name: {part: next(values) for part in PARTS} for name in names}


def months(span):
    return [f"{month}-01" for month in parse_months(span)]


@pytest.mark.parametrize(
    ("site", "filters", "where", "out_of_reach"),
    [
        ("demo", {}, {}, set()),
        (
            "demo",
            {"from": "2023-01", "to": "2024-12", "service": "fhvhv", "operator": "Lyft"},
            {"month": months("2023-01..2024-12"), "service": ["fhvhv"], "operator": ["Lyft"]},
            set(),
        ),
        (
            "green",
            {"from": "2024-11", "to": "2025-06", "day_type": "weekend", "borough": "Brooklyn"},
            {"month": months("2024-11..2025-06"), "day_type": ["weekend"], "borough": ["Brooklyn"]},
            {"duration", "wait", "fare", "distance", "to"},
        ),
        (
            "green",
            {"zone": "75"},
            {"pickup_zone": ["75"]},
            {"duration", "wait", "fare", "distance"},
        ),
    ],
)
def test_every_metric_equals_the_warehouse(request, browser, site, filters, where, out_of_reach):
    expected = warehouse_answers(request.getfixturevalue(f"{site}_home"), where)
    # The page has a zone's figures by month, and the warehouse takes its intervals from days.
    parts = ["value", "coverage"] if "zone" in filters else list(PARTS)
    url = f"{request.getfixturevalue(site)}?{urlencode(filters)}#catalogue"
    with visit(browser, url, height=400) as page:
        card = show(page, "catalogue")
        names = page.eval_on_selector_all("[name=metric] option", "o => o.map(i => i.value)")
        assert len(names) >= 34
        for name in names:
            page.select_option("[name=metric]", name)
            show(page, "catalogue")
            if name.startswith(("median_", "p90_")) and name.split("_")[1] in out_of_reach:
                assert card.locator(".caveat").inner_text().startswith("Not filtered by"), name
                continue
            if expected[name]["value"] is None and "No trips" in card.inner_text():
                continue
            [found] = table_rows(card)
            if "fhvhv" in where.get("service", []) and "High-volume" not in card.inner_text():
                assert expected[name]["value"] is None, name
                continue
            for part in parts:
                value = expected[name][part]
                exact = value is None or isinstance(value, str)
                assert found[part] == (value if exact else pytest.approx(float(value), 1e-9)), (
                    name,
                    part,
                )


def test_charts_agree_with_the_trips_themselves(browser, green, green_home):
    with visit(browser, f"{green}?start=75&end=236") as page:
        [(change,)] = query(
            green_home,
            """select count(*) filter (year(source_month) = 2025)
                / count(*) filter (year(source_month) = 2024) - 1 from fct_trip""",
        )
        tiles = {it["metric"]: it for it in table_rows(page.locator("#headline"))}
        assert tiles["trips"]["change_on_year"] == pytest.approx(change)

        slot = "dayname(pickup_at) = 'Monday' and hour(pickup_at) = 8"
        grid = {
            (it["weekday"], it["hour"]): it["value"] for it in table_rows(show(page, "week-grid"))
        }
        mondays_in_four_years = 209
        assert grid["Monday", 8] == pytest.approx(trips(green_home, slot) / mondays_in_four_years)

        top = table_rows(show(page, "top-flows"))[0]
        assert [(top["pickup_zone"], top["dropoff_zone"], top["value"])] == query(
            green_home,
            """select pickup_zone_id, dropoff_zone_id, count(*) from fct_trip
            where pickup_zone_id <> dropoff_zone_id group by all order by 3 desc limit 1""",
        )

        offers = table_rows(show(page, "route"))
        expected = query(
            green_home,
            """select operator, count(*), avg(duration_seconds) / 60, avg(total_usd)::double
            from fct_trip where pickup_zone_id = 75 and dropoff_zone_id = 236
            group by all order by 2 desc""",
        )
        columns = ("operator", "value", "mean_duration_min", "mean_total")
        assert [tuple(it[name] for name in columns) for it in offers] == list(
            map(pytest.approx, expected)
        )


def test_the_lineage_lights_the_chosen_metrics_path(browser, demo):
    def lit():
        show(page, "lineage")
        return set(page.locator(".lineage g.lit").all_text_contents())

    with visit(browser, f"{demo}#lineage") as page:
        assert {"raw_yellow", "fct_trip", "rollup_day", "published_daily"} <= lit()
        page.select_option("[name=metric]", "median_wait_min")
        assert {"raw_fhvhv", "rollup_wait", "published_waits"} <= lit()
        assert not {"rollup_day", "published_daily", "release"} & lit()


def test_the_console_runs_a_charts_sql_and_cannot_alter_a_chart(browser, demo, demo_home):
    def run(sql=None):
        if sql:
            page.fill("textarea", sql)
        page.press("textarea", "Control+Enter")
        page.wait_for_function(
            "() => document.querySelector('[role=status]').textContent !== 'Running…'"
        )
        return page.inner_text("[role=status]")

    with visit(browser, demo) as page:
        grid = show(page, "week-grid")
        grid.get_by_role("button", name="SQL:").click()
        grid.get_by_role("button", name="Open in the console").click()
        assert run() == "168 rows"
        assert run("SELECT SUM(TRIPS) AS n FROM Routes WHERE service <> 'citibike';") == "1 row"
        assert page.inner_text("#console td") == f"{trips(demo_home):,}"
        run("select 9007199254740993 as big, '=1+1' as text, -2.5 as n, date '2024-02-29' as day")
        _, [row] = download(page, page.locator("#console").get_by_role("button", name="CSV"))
        assert list(row.values()) == [
            "9007199254740993",
            "'=1+1",
            "-2.5",
            "2024-02-29",
            SYNTHETIC_NOTE,
        ]

        run("delete from daily")
        page.fill("textarea", "select count(*) from range(1000000000000) where random() < 0")
        page.click(".primary")
        page.locator("#console").get_by_role("button", name="Stop").click()
        assert run("select 1") == "1 row"
        page.select_option("[name=day_type]", "weekday")
        show(page, "headline")
        assert tile(page, "trips") == trips(demo_home, "isodow(pickup_at) <= 5")


def test_the_headline_needs_no_engine_and_a_lost_engine_is_reported(browser, demo, demo_home):
    held = []
    hold = lambda page: page.route("**/*.wasm", lambda route: held.append(route))  # noqa: E731
    with visit(browser, demo, before=hold, faults=True) as page:
        assert tile(page, "trips") == trips(demo_home)
        while not held:
            page.wait_for_timeout(20)
        held[0].fulfill(status=503)
        page.wait_for_selector("#daily-trips[data-state=failed]")
        assert "The query engine could not be loaded" in page.inner_text("#daily-trips")
        page.unroute("**/*.wasm")
        page.locator("#daily-trips").get_by_role("button", name="Try again").click()
        page.wait_for_selector("#daily-trips[data-state=ready]")


def test_a_lost_file_fails_its_own_charts_only(browser, demo):
    lose = lambda page: page.route("**/hourly-*", lambda route: route.fulfill(status=404))  # noqa: E731
    with visit(browser, f"{demo}#week-grid", before=lose, faults=True) as page:
        page.wait_for_selector("#week-grid[data-state=failed]")
        assert "reload the page" in page.inner_text("#week-grid .message")
        assert show(page, "daily-trips").get_attribute("data-state") == "ready"
        page.route("**/manifest.json", lambda route: route.fulfill(status=500))
        page.reload()
        assert "500" in page.inner_text(".notice.failed")


class PlainHost(SimpleHTTPRequestHandler):
    """Python's own server, which ignores ranges. For the zone table, it answers them with zeros."""

    def do_GET(self):
        if "/zones-" not in self.path or not (asked := self.headers["Range"]):
            return super().do_GET()
        first, last = map(int, asked.removeprefix("bytes=").split("-"))
        self.send_response(206)
        self.send_header("Content-Length", str(last - first + 1))
        self.end_headers()
        return self.wfile.write(bytes(last - first + 1))

    def log_message(self, *_):
        pass


def test_it_works_under_a_sub_path_of_a_host_with_broken_ranges(browser, demo_home):
    handler = functools.partial(PlainHost, directory=demo_home.root)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as host:
        threading.Thread(target=host.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{host.server_port}/current/site/?zone=132&operator=x'--&from=soon"
        try:
            with visit(browser, url) as page:
                assert tile(page, "trips") == trips(demo_home, "pickup_zone_id = 132")
                assert states(page)["daily-trips"] == "ready"
        finally:
            host.shutdown()


def test_a_first_visit_fetches_only_the_columns_it_shows(browser, demo, demo_home):
    seen = []
    with visit(
        browser, demo, height=TALL, before=lambda it: it.on("response", lambda r: seen.append(r))
    ):
        data = [it for it in seen if "/data/" in it.url]
        fetched = sum(it.request.sizes()["responseBodySize"] for it in data)
    published = sum(it.stat().st_size for it in (demo_home.root / "site" / "data").iterdir())
    assert any(it.status == 206 for it in data)
    assert len(seen) <= 90
    assert fetched < min(4.8e6, published / 3)
