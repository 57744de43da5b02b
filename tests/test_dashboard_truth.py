"""What the page says is true of the trips that it says it is about, and a reader can ask it more."""

import json
import re
import shlex
import shutil
import struct
from datetime import datetime
from urllib.parse import urlencode
from xml.etree import ElementTree

import pytest
from browser import TALL, download, served, settle, show, states, table_rows, visit
from homes import run
from support import query

from cityflow_assets.core.services import SERVICES
from cityflow_assets.home.release import SYNTHETIC_NOTE, usable_release

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def city_home(green_home, real_data, built_once):
    """The real green months, and five of Jersey City's bikes."""
    root = green_home.root.with_name("city")
    if not root.exists():
        shutil.copytree(
            green_home.root, root, symlinks=True, ignore=shutil.ignore_patterns("dagster")
        )
    return built_once(
        "city", "build", "--source", real_data / "citibike", "--zones", real_data / "tlc"
    )


@pytest.fixture(scope="module")
def city(city_home):
    with served(city_home.root) as url:
        yield url


def stated(home, scope):
    """The trips that a line of scope names, as SQL."""
    services, *filters = scope.removeprefix("Synthetic data · ").split(" · ")
    clauses = []
    for clause in services.split("; "):
        names = [name for name, it in SERVICES.items() if it.label.lower() in clause.lower()]
        ends = [datetime.strptime(it, "%b %Y") for it in re.findall(r"\w{3} \d{4}", clause)]
        clauses.append(f"service in {names} and source_month between '{ends[0]}' and '{ends[-1]}'")
    tests = [f"({' or '.join(clauses)})"]
    zones = dict(query(home, "select zone, zone_id from dim_zone"))
    for text in filters:
        place = text.removeprefix("From ")
        if text in ("Weekends", "Weekdays"):
            tests.append(f"(isodow(pickup_at) > 5) = {text == 'Weekends'}")
        elif place == text:
            tests.append(f"operator = '{text}'")
        else:
            tests.append(
                f"pickup_zone_id = {zones[place]}"
                if place in zones
                else f"pickup_borough = '{place}'"
            )
    return " and ".join(tests)


def total(rows, column="value"):
    return sum(float(it[column] or 0) for it in rows)


def largest(rows):
    return max(float(it["value"] or 0) for it in rows)


# For a chart of each panel: a figure from its rows, and the same from the trips.
FIGURES = {
    "daily-trips": (total, "count(*)", None),
    "zone-map": (lambda rows: total(rows, "trip_count"), "count(*)", None),
    "concentration": (total, "count_if(pickup_zone_id < 264)", None),
    "durations": (total, "count(duration_seconds)", None),
    "fare-distance": (total, "count(distance_miles + fare_usd)", None),
    "cost-by-hour": (largest, "avg(total_usd)", "service, pickup_hour"),
    "share-by-month": (total, "count(*)", None),
    "borough-flows": (total, "count(*)", None),
    "mean-wait": (largest, "avg(wait_seconds) / 60", "source_month, operator"),
    "bike-hours": (total, "count(*)", None),
    "explored": (total, "count(*)", None),
}
WORDS = {"operator": "operator", "day_type": "day type", "borough": "borough", "zone": "zone"}


@pytest.mark.parametrize(
    ("site", "filters"),
    [
        ("city", {}),
        ("city", {"service": "citibike"}),
        ("city", {"from": "2024-03", "to": "2024-11", "day_type": "weekend", "zone": 74}),
        ("city", {"service": "green,citibike", "borough": "Queens"}),
        ("demo", {"operator": "Lyft", "from": "2024-06"}),
        ("demo", {"service": "yellow,fhvhv", "day_type": "weekday", "borough": "Manhattan"}),
    ],
    ids=str,
)
def test_each_sentence_and_chart_is_true_of_the_scope_beside_it(request, browser, site, filters):
    home = request.getfixturevalue(f"{site}_home")
    with visit(
        browser, f"{request.getfixturevalue(site)}?{urlencode(filters)}", height=TALL
    ) as page:
        ready = [name for name, state in states(page).items() if state == "ready"]
        assert "failed" not in states(page).values() and len({*ready} & FIGURES.keys()) >= 6
        for name in {*ready} & FIGURES.keys():
            of_rows, of_trips, groups = FIGURES[name]
            _, rows = download(page, page.locator(f"#{name}").get_by_role("button", name="CSV:"))
            where = stated(home, scope := page.inner_text(f"#{name} .scope"))
            if name == "share-by-month" and (count := re.search(r"(\d+) months from", scope)):
                months = sorted({it["month"] for it in rows})
                assert len(months) == int(count[1])
                where += f" and source_month::varchar in {months}"
            expected = (
                f"select {of_trips} as n from fct_trip where {where} group by {groups or '()'}"
            )
            assert of_rows(rows) == pytest.approx(
                query(home, f"select max(n) from ({expected})")[0][0]
            ), name

        # A filter is either in the scope, or said not to be.
        [(zone,)] = query(
            home, f"select zone from dim_zone where zone_id = {filters.get('zone', 1)}"
        )
        shown = filters | {"zone": zone, "day_type": filters.get("day_type", "").capitalize()}
        for name in set(ready) - {"lineage", "zone-map", "route"}:
            said = " ".join(page.locator(f"#{name} :is(.scope, .caveat, .note)").all_inner_texts())
            for key in filters.keys() & WORDS.keys():
                assert shown[key] in said or re.search(f"ot filtered by [^.]*{WORDS[key]}", said), (
                    name,
                    key,
                )
        assert "No trips match" not in page.inner_text("main")
        assert not any(word in page.inner_text("main") for word in ("NaN", "undefined", "[object"))
        assert not page.locator(".answer[data-state=failed]").count()
        for panel in ("week", "hours", "share", "trust", "explore"):
            is_ready = page.locator(f"#{panel} .answer[data-state=ready]").count()
            assert not is_ready or "trips, " in page.inner_text(f"#{panel} > .scope")

        if filters.get("operator") == "Lyft":
            [(share,)] = query(
                home,
                "select avg((operator = 'Lyft')::int) from fct_trip where source_month = '2024-06-01'",
            )
            assert f"was {share:.1%} in Jun 2024" in page.inner_text("#share .answer")
        if site == "city" and "zone" in filters:
            assert "No rides" in page.inner_text("#bikes .answer")
            page.select_option("[name=zone]", "")
            settle(page)
            said = page.inner_text("#bikes .answer")
            [(rides,)] = query(
                home,
                f"select count(*) from fct_trip where {stated(home, page.inner_text('#bikes > .scope'))}",
            )
            assert f"Of {rides:,} rides" in said
            assert "The route: not filtered by day type" in said
        if site == "city" and not filters:
            assert "green taxi trips, Jan 2022 to Dec 2025." in page.inner_text("#standfirst")
            top = table_rows(page.locator("#bike-map"))[0]
            assert (top["station_name"], top["value"]) == ("Grove St PATH", 8_771)


def run_sql(page, sql):
    page.fill("textarea", sql)
    page.press("textarea", "Control+Enter")
    page.wait_for_function(
        "() => document.querySelector('[role=status]').textContent !== 'Running…'"
    )
    return page.inner_text("[role=status]")


def test_the_console_shows_what_the_engine_found(browser, city):
    with visit(browser, f"{city}#console", faults=True) as page:
        for failing in (
            "select cast(borough as int) from daily",
            "select cast(if(range = 900000, 'x', '1') as int) from range(1000000)",
            "select 1; select nothing",
        ):
            assert run_sql(page, failing) == "The query failed."
        run_sql(
            page, "select interval 90 minute, time '08:30:00', 2016 as y, 0.00001234, [1.5], 1e-7"
        )
        cells = page.locator("#console td").all_inner_texts()
        assert cells == ["01:30:00", "08:30:00", "2016", "0.00001234", "[1.5]", "0.0000001"]
        said = run_sql(page, "create table t as select ';' as a; -- one; two\nfrom t")
        assert said == "1 row from the last of 2 statements"
        run_sql(page, "show tables")
        assert {"t", "waits", "zone_days"} <= set(page.locator("#console td").all_inner_texts())
        assert run_sql(page, "select count(*) > 0 from zone_days") == "1 row"
        assert page.inner_text("#console td") == "true"
        assert run_sql(page, "from range(1000000)").startswith(
            "1,000,000 rows. The table has the first"
        )
        assert run_sql(page, "from range(25000)")
        _, rows = download(page, page.locator("#console").get_by_role("button", name="CSV"))
        assert [int(it["range"]) for it in rows] == list(range(25_000))


def test_a_chart_whose_query_fails_while_it_runs_says_so(browser, city):
    def spoil(route):
        index = route.fetch().json()
        index["tables"]["hourly"]["dimensions"]["hour"] = "cast(borough as int)"
        route.fulfill(json=index)

    with visit(
        browser,
        f"{city}#week-grid",
        before=lambda it: it.route("**/manifest.json", spoil),
        faults=True,
    ) as page:
        page.wait_for_selector("#week-grid[data-state=failed]")
        assert "Conversion Error" in page.inner_text("#week-grid")


def test_the_map_counts_the_trips_that_its_metric_uses_and_its_table_finds_the_top(
    browser, city, city_home
):
    expected = query(
        city_home,
        """select zone, sum(tip_usd) / sum(fare_usd) from fct_trip join dim_zone on zone_id = pickup_zone_id
        where year(source_month) = 2025 and payment_type = 'card' and rate_code_id is distinct from 99
        and zone_id < 264 group by zone, zone_id having count(tip_usd) >= 30""",
    )
    with visit(browser, f"{city}?map=tip_rate&from=2025-01&to=2025-12", width=390) as page:
        card = show(page, "zone-map")
        assert card.locator(".zones path:not([fill^=url])").count() == len(expected)
        card.get_by_role("button", name="Table:").click()
        card.get_by_role("button", name="value").press("Enter")
        values = [it["value"] for it in table_rows(card) if it["value"] is not None]
        assert values == sorted(values, reverse=True)
        card.get_by_role("searchbox").fill("east harlem n")
        [row] = table_rows(card)
        assert row["value"] == pytest.approx(dict(expected)[row["zone"]])
        box = card.locator(".raw td").nth(1).bounding_box()
        assert box["x"] + box["width"] < 390

        # It is saved as it will be, not as it was.
        with page.expect_download() as saved:
            page.evaluate(
                """() => { const menu = document.querySelector("[name=map]"); menu.value = "mean_fare";
                menu.dispatchEvent(new Event("change"));
                document.querySelector("#zone-map [aria-label^=CSV]").click(); }"""
            )
        assert "mean-fare-green-taxi-trips-jan-2025-to-dec-2025" in saved.value.suggested_filename
        assert usable_release(city_home).id in saved.value.path().read_text()

        days = show(page, "daily-trips")
        page.click(".opener")
        page.locator(".reset").press("Enter")
        page.locator("[name=zone]").press("Tab")
        assert page.get_attribute(".opener", "aria-expanded") == "false"
        show(page, "daily-trips").get_by_role("button", name="Table:").click()
        days.get_by_role("button", name="Show more").click()
        assert days.locator(".raw tbody tr").count() == 1000


def test_the_filters_and_the_theme_do_what_was_meant(browser, city):
    with visit(browser, f"{city}?day_type=weekend") as page:
        card = show(page, "daily-trips")
        assert "Jan 31, 2022" in page.inner_text("#week .answer")
        assert [it["date"] for it in table_rows(card) if it["step"]] == ["2022-01-31"]
        assert "trend" not in table_rows(card)[0] and "so it is not shown" in card.inner_text()

        entries = page.evaluate("history.length")
        for name, month in (("from", "Jan 2024"), ("to", "Dec 2024")):
            page.locator(f"#filters [name={name}]").press_sequentially(month)
        assert page.url == f"{city}?day_type=weekend&from=2024-01&to=2024-12"
        assert page.evaluate("history.length") == entries + 2
        page.select_option("[name=borough]", "Staten Island")
        assert page.locator("[name=zone] option").count() == 21

        page.click("#theme")
        page.goto(f"{city}?metric=member_share&service=citibike")
        page.wait_for_selector("#console")
        assert page.get_attribute("html", "data-theme") == "dark"
        assert "Feb 2016 to Nov 2020" in show(page, "freshness").inner_text()
        page.click(".reset")
        assert "as against casual riders" in show(page, "catalogue").inner_text()


@pytest.mark.parametrize(
    ("site", "choices"),
    [
        ("city", {"explore": "tip_rate", "by": "quarter", "borough": "Queens"}),
        ("city", {"explore": "trips", "by": "pickup_zone", "vs": "year", "from": "2025-01"}),
        ("city", {"explore": "mean_fare", "by": "month", "vs": "previous", "from": "2025-07"}),
        ("city", {"explore": "trips_per_day", "by": "holiday", "to": "2023-05"}),
        ("city", {"explore": "revenue", "by": "year", "from": "2023-03", "vs": "year"}),
        ("city", {"explore": "member_share", "by": "day_part"}),
        ("city", {"explore": "median_fare", "by": "operator", "from": "2024-05"}),
        ("demo", {"explore": "trips", "by": "week", "zone": 132, "from": "2025-01"}),
        ("demo", {"explore": "trips", "by": "airport", "operator": "Uber"}),
    ],
    ids=str,
)
def test_explore_gives_what_its_command_gives(request, browser, site, choices):
    home, name, by = request.getfixturevalue(f"{site}_home"), choices["explore"], choices["by"]
    with visit(
        browser, f"{request.getfixturevalue(site)}?{urlencode(choices)}#explored", height=500
    ) as page:
        card = show(page, "explored")
        assert card.get_attribute("data-state") == "ready", card.inner_text()
        command = shlex.split(card.locator(".command").inner_text())
        assert command[:5] == ["cityflow", "metric", name, "--by", by]
        expected = json.loads(run(*command[1:], "--format", "json", "--home", home.root).stdout)
        found = {str(it[by])[: 7 if by == "month" else None]: it for it in table_rows(card)}
        assert len(found) == len(expected) > 1
        for row in expected:
            own = found[str(row[by])]
            assert own["value"] == pytest.approx(row[name])
            assert own.get("change") == pytest.approx(row.get(f"{name}_change"))
            assert own.get("partial") == row.get("partial") or by not in ("week", "quarter", "year")
            if by == "quarter":
                assert own["low"] == pytest.approx(row[f"{name}_low"])
        assert card.locator(".map").count() == by.endswith("_zone")


def test_explore_draws_every_dimension_that_it_offers(browser, demo):
    with visit(browser, f"{demo}#explored", height=500) as page:
        names = page.eval_on_selector_all("[name=by] option", "o => o.map(i => i.value)")
        assert len(names) >= 20
        for name in names:
            page.select_option("[name=by]", name)
            card = show(page, "explored")
            assert card.get_attribute("data-state") == "ready", (name, card.inner_text())


def test_a_zone_has_a_page_that_fetches_its_own_rows(browser, demo, demo_home):
    seen = []
    [(name,)] = query(demo_home, "select zone from dim_zone where zone_id = 161")
    with visit(browser, demo, height=TALL // 8) as page:
        page.on("response", lambda it: seen.append(it))
        page.get_by_role("combobox", name="Find a zone").press_sequentially(f"{name}\n")
        page.wait_for_selector("#zone:visible")
        page.evaluate("scrollTo(0, 0)")
        settle(page)
        assert page.evaluate("document.activeElement.textContent") == f"{name}, Manhattan"
        [(starts, ends, rank)] = query(
            demo_home,
            """select count_if(pickup_zone_id = 161) as n, count_if(dropoff_zone_id = 161),
            (select count(*) from (select count(*) as m from fct_trip where pickup_zone_id < 264
              group by pickup_zone_id) where m >= (select count_if(pickup_zone_id = 161) from fct_trip))
            from fct_trip""",
        )
        assert f"had {starts:,} pickups, which makes it number {rank} of" in page.inner_text(
            "#zone .answer"
        )
        for card, expected in {"days": starts, "destinations": starts, "origins": ends}.items():
            _, rows = download(
                page, page.locator(f"#zone-{card}").get_by_role("button", name="CSV:")
            )
            assert total(rows) == expected
        for card, measure in (("times", "duration_seconds / 60"), ("costs", "total_usd::double")):
            row = max(
                table_rows(page.locator(f"#zone-airport-{card}")), key=lambda it: it["sample"]
            )
            airport = {"JFK": 132, "LaGuardia": 138, "Newark": 1}[row["airport"]]
            [exact] = query(
                demo_home,
                f"""select median({measure}), quantile_cont({measure}, 0.9), count({measure}) from fct_trip
                where pickup_zone_id = 161 and dropoff_zone_id = {airport} and pickup_hour = {row["hour"]}""",
            )
            assert (row["value"], row["p90"]) == pytest.approx(exact[:2], abs=4) and row[
                "sample"
            ] == exact[2]
        fetched = sum(
            it.request.sizes()["responseBodySize"] for it in seen if "/zone_days-" in it.url
        )
        assert (
            0
            < fetched
            < sum(it.stat().st_size for it in demo_home.root.glob("site/data/zone_days-*")) / 2
        )
        page.get_by_role("button", name="Back to the whole city").click()
        assert page.url == demo and page.locator("#week").is_visible()


def test_the_long_view_draws_our_months_over_the_report(browser, city):
    with visit(browser, f"{city}?class=Green#long-trips") as page:
        rows = table_rows(show(page, "long-trips"))
        may = {it["series"]: it["value"] for it in rows if it["month"] == "2025-05-01"}
        assert may == {"Green": 1746, "Our own count": pytest.approx(1746, rel=0.02)}
        assert table_rows(show(page, "long-drivers"))[-1]["value"] == 634


def test_every_chart_saves_as_a_picture_that_says_what_it_is(browser, demo, demo_home):
    def saved(card, kind):
        with page.expect_download() as file:
            card.get_by_role("button", name=f"{kind}:").click()
        return file.value.path().read_bytes()

    with visit(browser, f"{demo}?day_type=weekend#drivers", scheme="dark") as page:
        assert 0 <= page.locator(".badge").bounding_box()["y"] < 50
        page.set_viewport_size({"width": 1280, "height": TALL})
        settle(page)
        for name in (name for name, state in states(page).items() if state == "ready"):
            card = page.locator(f"#{name}")
            picture = ElementTree.fromstring(saved(card, "SVG"))
            said = " ".join(it.text or "" for it in picture.findall("{*}text"))
            for words in (
                card.locator("h4" if name == "explored" else "h3").text_content(),
                SYNTHETIC_NOTE,
                usable_release(demo_home).id,
            ):
                assert words in said.replace("- ", "-"), name
            assert name == "lineage" or re.search("Weekends|filtered by day type", said), name
            assert picture.find("{*}rect").get("fill") == "rgb(255, 255, 255)"
            assert "var(" not in ElementTree.tostring(picture, "unicode"), name
        png = saved(page.locator("#zone-map"), "PNG")
        assert struct.unpack(">4sII", png[12:24])[:2] == (b"IHDR", 2304) and len(png) > 100_000
