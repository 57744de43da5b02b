"""sql, peek, Spark, the Python API, exports and the results report."""

import csv
import io
import json
import re
import shutil
from decimal import Decimal

import duckdb
import polars as pl
import pytest
from homes import run
from ingesting import frame, green
from support import cityflow, query

from cityflow_assets.api import CityflowError, CityflowWarning, open_home
from cityflow_assets.cli.output import write_table


@pytest.fixture(autouse=True)
def _no_home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rows(*arguments):
    return json.loads(run(*arguments, "--format", "json").stdout, parse_float=Decimal)


BUSIEST = [("East Harlem North", 12_141), ("East Harlem South", 8_458), ("Forest Hills", 2_915)]


def test_sql_and_peek_give_the_published_figures_of_a_raw_file(real_data, tmp_path):
    file, lookup = (
        real_data / "tlc" / it for it in ("green_tripdata_2024-01.parquet", "taxi_zone_lookup.csv")
    )
    [miles] = rows(
        "sql", f"select median(trip_distance) as m, max(trip_distance) as x from '{file}'"
    )
    assert miles == {"m": Decimal("1.79"), "x": Decimal("201421.68")}
    joined = f"""select z.zone, count(*) as n from '{file}' join '{lookup}' as z
        on z.locationid = pulocationid group by all order by n desc limit 3"""
    assert [tuple(it.values()) for it in rows("sql", joined)] == BUSIEST
    [profile] = rows("peek", file)
    assert (profile["median_distance_miles"], profile["max_distance_miles"]) == tuple(
        miles.values()
    )
    assert [(it["zone"], it["trips"]) for it in profile["pickup_zones"][:3]] == BUSIEST
    assert sum(it["trips"] for it in profile["payment_types"]) == profile["rows"] == 56_551
    assert "201,421.68" in run("peek", file).stdout
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("source", ["'it''s here'", "'it''s here/'", "'it''s here/**/green*'"])
def test_files_read_together_keep_every_column_and_decimal(tmp_path, source):
    (tmp_path / "it's here" / "later").mkdir(parents=True)
    frame([green(trip_distance=1)]).write_parquet("it's here/green_2024-01.parquet")
    frame([green(trip_distance=1.75, fee=0.75)]).write_parquet(
        "it's here/later/green_2024-02.parquet"
    )
    saved = frame([green(trip_distance=2.5)]).write_csv(datetime_format="%m/%d/%Y %I:%M %p")
    (tmp_path / "it's here" / "green_2024-01.csv").write_text(saved.replace("2.75\n", "2.75,,\r\n"))
    (tmp_path / "it's here" / "taxi_zone_lookup.csv").write_text("LocationID,Zone\n1,Newark\n")
    asked = f"""select 'é' as e, count(*) as n, sum(trip_distance) as miles, sum(fee) as fee,
        min(hour(lpep_pickup_datetime)) as h, trim('/' from '/') as t from /* all */ {source}"""
    assert rows("sql", asked) == [{"e": "é", "n": 3, "miles": 5.25, "fee": 0.75, "h": 8, "t": ""}]


def test_a_query_comes_from_a_file_or_standard_input(tmp_path):
    (tmp_path / "q.sql").write_text("\ufeff-- a comment\nset threads = 1; select 42 as n;")
    assert rows("sql", "--file", "q.sql") == [{"n": 42}]
    assert cityflow("sql", "--format", "csv", input="select 42 as n").stdout == "n\n42\n"


def test_a_large_result_is_streamed_in_order():
    lines = run("sql", "from range(300000) order by 1 desc", "--format", "csv").stdout.split()
    assert lines[1:] == [str(it) for it in reversed(range(300_000))]


def test_values_stay_what_they_are():
    asked = """select '=1+1' as "@x", -5 as n, 'a,"b"' as t, '' as e, null as z, 'nan'::double as f,
        12345678901234567.89 as usd, [1] as l"""
    header, row = csv.reader(io.StringIO(run("sql", asked, "--format", "csv").stdout))
    assert (header[0], *row) == (
        "'@x",
        "'=1+1",
        "-5",
        'a,"b"',
        "",
        "",
        "nan",
        "12345678901234567.89",
        "[1]",
    )
    [record] = rows("sql", asked)
    assert list(record.values()) == [
        "=1+1",
        -5,
        'a,"b"',
        "",
        None,
        None,
        Decimal("12345678901234567.89"),
        [1],
    ]


def test_the_warehouse_is_read_only_and_mistakes_get_the_engines_message(small):
    for mistake, message in {
        "drop view fct_trip": "read-only",
        "select trip_count from trips": 'Referenced column "trip_count" not found',
        "selec 1": "syntax error",
        " ; ": "The query is empty",
    }.items():
        assert message in run("sql", mistake, "--home", small.home.root, fails=True).stderr


BOTH_ENGINES = [
    """select service, source_month, count(*) as n, sum(total_usd) as usd, count(tip_usd) as tips,
    sum(duration_seconds) as seconds, sum(distance_miles) as miles, min(pickup_at) as first_at
    from trips group by service, source_month order by service, source_month""",
    """select zone, pickup_hour, count(*) as n from trips join zones on zone_id = pickup_zone_id
    where is_airport_trip group by zone, pickup_hour order by n desc, zone, pickup_hour limit 20""",
    """select congestion_flow, payment_type, round(avg(tip_pct), 6) as tip, round(max(speed_mph), 6) as mph,
    count(distinct pickup_date) as days from fct_trip group by congestion_flow, payment_type order by 1, 2""",
    """select service, source_row, operator, dropoff_at, is_wav_request, rate_code_id from (select *,
    row_number() over (partition by service order by pickup_at, source_row) as nth from fct_trip) as t
    where nth <= 2 order by service, source_row""",
]


def test_spark_and_duckdb_give_the_same_answers(small):
    sail = pytest.importorskip("pysail.spark")
    home = ("--home", small.home.root)
    cluster = sail.SparkConnectServer(ip="127.0.0.1", port=0)
    cluster.start(background=True)
    remote = ("--remote", "sc://{}:{}".format(*cluster.listening_address))
    try:
        for asked, engine in zip(BOTH_ENGINES, [("--engine", "spark"), remote] * 2, strict=True):
            expected = rows("sql", asked, *home)
            assert len(expected) > 3
            assert rows("sql", asked, *engine, *home) == expected
        assert "nope" in run("sql", "select nope", *remote, fails=True).stderr
    finally:
        cluster.stop()


def test_the_python_api_gives_polars_frames(green_home):
    city = open_home(green_home.root)
    found = city.metric(
        "trips", "tip_rate", by="month", months="2024-01", where={"hour": range(24)}
    )
    assert found.select("month", "trips", pl.col("tip_rate").round(6)).rows() == [
        ("2024-01", 56_183, 0.197724)
    ]
    assert found["tip_rate_low"][0] < found["tip_rate"][0] < found["tip_rate_high"][0]
    revenue = city.sql("select sum(total_usd) from fct_trip where source_month = '2024-01-01'")
    assert revenue.item() == 1266961.18
    assert "tip_rate" in city.metrics()["metric"]
    with pytest.warns(CityflowWarning, match="Not loaded"):
        city.metric("trips", months="2021-12..2022-01")
    with pytest.raises(CityflowError, match="did you mean"):
        city.metric("tip_rat")


def test_top_ranks_and_a_table_suits_its_reader(small, monkeypatch):
    asked = ("metric", "trips", "mean_fare", "--by", "pickup_zone", "--top", "3")
    busiest = "select pickup_zone_id, count(*) from fct_trip group by 1 order by 2 desc, 1 limit 3"
    found = json.loads(small.run(*asked, "--format", "json").stdout)
    assert [(it["pickup_zone"], it["trips"]) for it in found] == query(small.home, busiest)
    assert found[0]["trips_low"] is None and found[1]["pickup_zone_name"].startswith("Schematic")
    header = small.run(*asked).stdout.split("\n")[0].split()
    assert header[:5] == ["pickup_zone", "pickup_zone_name", "trips", "mean_fare", "mean_fare_low"]
    assert "at least 1" in small.run(*asked[:-1], "0", fails=True).stderr

    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setenv("COLUMNS", "20")
    for text, shown in (
        ("short", "n  text\n-  -----\n1  short\n"),
        ("x" * 18, f"n     1\ntext  {'x' * 18}\n\n"),
    ):
        write_table(["n", "text"], iter([[(1, text)]]), out := Terminal())
        assert out.getvalue() == shown


def test_every_formula_in_the_extracts_gives_the_metric(small, tmp_path):
    run("export", "extracts", "out", "--home", small.home.root)
    with pytest.warns(CityflowWarning):
        city = open_home(small.home.root)
    formulas = dict(pl.read_csv("out/metrics.csv").select("metric", "formula").iter_rows())
    plain = {name: it for name, it in formulas.items() if not re.search("Quantile|loaded_days", it)}
    assert len(plain) > 25
    with pytest.warns(CityflowWarning):
        expected = city.metric(*plain).row(0, named=True)
    db = duckdb.connect().execute("create macro ZN(x) as coalesce(x, 0)")
    summed = ", ".join(re.sub(r"[][]", "", it) for it in plain.values())
    for extract in ("by_day", "by_zone"):
        [found] = db.execute(
            f"select {summed}, bool_and(is_synthetic) from 'out/{extract}.csv'"
        ).fetchall()
        assert found == pytest.approx([*(float(expected[name]) for name in plain), True])


def test_a_slice_of_trips(small, tmp_path):
    export = ("export", "trips", "q.parquet", "--home", small.home.root)
    for borough in ("Queens", "Bronx"):
        run(*export, "--where", f"borough={borough}", "--services", "green")
        trips = pl.read_parquet("q.parquet")
        own = f"from fct_trip where pickup_borough = '{borough}' and service = 'green'"
        expected = query(small.home, f"select count(*), sum(total_usd), true {own}")
        assert [(len(trips), trips["total_usd"].sum(), trips["is_synthetic"].all())] == expected
    assert "No trips match" in run(*export, "--months", "2020-01", fails=True).stderr
    trips.write_parquet("q.parquet")
    assert "is not from an export" in run(*export, fails=True).stderr


def test_a_site_export_replaces_only_its_own_files(small, tmp_path):
    export, folder = ("export", "site", "pages", "--home", small.home.root), tmp_path / "pages"
    run(*export)
    site = (small.home.root / "site").resolve()
    files = [it.relative_to(site) for it in site.rglob("*") if it.is_file()]
    assert all((folder / it).read_bytes() == (site / it).read_bytes() for it in files)
    assert (folder / "index.html").exists()
    (folder / "CNAME").write_text("mine")
    (folder / "data" / "old.parquet").write_text("from an earlier release")
    (folder / "data" / "older.parquet").write_text("from the one before that")
    record = folder / ".cityflow-export"
    record.write_text(f"data/old.parquet\n{record.read_text()}\ndata/older.parquet")
    for _ in range(2):
        run(*export)
        assert (folder / "CNAME").exists()
        assert [it.name for it in folder.glob("data/old*")] == ["old.parquet"]
    shutil.rmtree(folder)
    folder.mkdir()
    (folder / "index.html").write_text("mine")
    assert "is not from an export" in run(*export, fails=True).stderr
    assert [it.read_text() for it in folder.iterdir()] == ["mine"]


def test_the_report_has_the_warehouses_figures(green_home, small):
    report = (green_home.root / "site" / "report.md").read_text()
    assert "| green | 2022-01 | 2025-12 | 48 | 2,879,055 |" in report
    [(trips, usd)] = query(
        green_home, "select count(*), sum(total_usd) from fct_trip where year(pickup_at) = 2024"
    )
    assert f"| green | 2024 | {trips:,} | {trips / 366:,.0f} | ${usd:,} |" in report
    assert "Real data" in report
    assert "Synthetic data" in (small.home.root / "site" / "report.md").read_text()
