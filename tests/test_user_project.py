"""dbt's features behave as dbt documents them, in a user's project and in cityflow's own."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import polars as pl
import pytest
from homes import JANUARY, edited_project, fingerprint, run, write_files
from support import cityflow, query

from cityflow_assets.defs.assembly import build_definitions
from cityflow_assets.home.paths import Home
from cityflow_assets.home.release import current_release

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]

FEATURES = {
    "dbt_project.yml": """
name: mine
profile: cityflow
vars: {rate: 3}
on-run-start: ["create table if not exists runs (at_ timestamp)", "insert into runs values (now())"]
models: {mine: {+materialized: table, +persist_docs: {relation: true, columns: true}}}
""",
    "packages.yml": "packages: [{local: ../helpers}]",
    "../helpers/dbt_project.yml": "name: helpers",
    "../helpers/macros/twice.sql": "{% macro twice(value) %} 2 * {{ value }} {% endmacro %}",
    "seeds/prices.csv": "item,price\ntea,2\n",
    "data/notes.csv": "note\nfirst\n",
    "models/new/folder/priced.sql": """
{{ config(alias='dear', schema='shop', post_hook="copy (select now()) to 'written.csv'") }}
select item, {{ helpers.twice('price') }} * {{ var('rate') }} as price from {{ ref('prices') }}""",
    "models/mart_secret.sql": "select note from {{ source('files', 'notes') }}",
    "models/counted.sql": """{{ config(materialized='view') }}
select count(*) as trips from {{ ref('fct_trip') }}""",
    "models/seen.sql": """{{ config(materialized='incremental') }}
select {% if is_incremental() %} max(number) + 1 as number from {{ this }} {% else %} 1 as number {% endif %}
""",
    "models/in_python.py": """
def model(dbt, session):
    return dbt.ref("rollup_day").aggregate("sum(trips)::bigint as trips")
""",
    "snapshots/history.yml": """
snapshots:
  - {name: history, relation: "ref('prices')", config: {unique_key: item, strategy: check, check_cols: all}}
""",
    "models/mine.yml": """
sources:
  - name: files
    tables:
      - name: notes
        config: {meta: {external_location: data/notes.csv}}
        columns: [{name: note, data_tests: [{not_null: {name: notes_are_there}}]}]
models:
  - name: priced
    description: What things cost.
    config: {contract: {enforced: true}}
    columns:
      - {name: item, data_type: varchar}
      - name: price
        data_type: integer
        description: In dollars.
        data_tests:
          - accepted_values: {name: prices_are_round, arguments: {values: [10]}, config: {severity: warn}}
""",
    "tests/no_free_trips.sql": "select total_usd from {{ ref('fct_trip') }} where total_usd < -1000",
}


@pytest.fixture
def project(small, tmp_path):
    small.withdraw_february()
    small.run("init", tmp_path / "mine")
    return tmp_path / "mine"


def test_each_feature_takes_effect_and_state_carries_over(small, project):
    def ask(sql):
        return query(small.home, sql)

    write_files(project, FEATURES)
    lake = sorted(small.home.root.glob("lake/2*/**/*.parquet"))
    said = small.run("build")
    assert "Warning: The dbt test prices_are_round found 1 failing row" in said.stderr
    [(trips,)] = ask("select count(*) from fct_trip")
    assert ask("from main_shop.dear") == [("tea", 12)]
    assert ask("from mart_secret") == [("first",)]
    assert ask("from counted") == ask("from in_python") == [(trips,)]
    assert ask("select sum(trips) from trips_by_month") == [(trips,)]
    assert ask("select comment from duckdb_columns() where table_name = 'dear'")[1] == (
        "In dollars.",
    )
    with duckdb.connect(small.home.root / "warehouse.duckdb", read_only=True) as db:
        assert db.execute("from counted").fetchall() == [(trips,)]
    assert "Nothing to do" in small.run("build").stdout

    graph = build_definitions(small.home).resolve_asset_graph()
    names = {it.to_user_string() for it in graph.materializable_asset_keys}
    assert {"prices", "shop/priced", "seen", "history", "in_python"} <= names
    assert {"prices_are_round", "notes_are_there", "no_free_trips"} <= {
        it.name for it in graph.asset_check_keys
    }
    site = small.home.root / "site"
    graph_and_checks = [*site.glob("data/lineage-*"), *site.glob("data/checks-*")]
    shown = str([pl.read_parquet(it.read_bytes()).rows() for it in graph_and_checks])
    shown += (site / "report.md").read_text() + (site / "data" / "manifest.json").read_text()
    assert "fct_trip" in shown
    assert not re.search("mart_secret|prices|notes_are", shown)

    write_files(project, {"seeds/prices.csv": "item,price\ntea,5\n"})
    (project / "models" / "mart_secret.sql").unlink()
    assert "To build" not in small.run("build").stderr
    assert ask("from seen order by all") == [(1,), (2,)]
    assert ask("select price, dbt_valid_to is null from history order by all") == [
        (2, False),
        (5, True),
    ]
    assert ask("select count(*) from runs") == [(2,)]
    assert ask("from duckdb_tables() where table_name = 'mart_secret'") == []

    (small.home.current / "catalog.duckdb").write_bytes(b"damaged")
    small.run("build", "--full-refresh")
    assert ask("from seen") == [(1,)]
    assert ask("select count(*) from history") == [(2,)]
    assert sorted(small.home.root.glob("lake/2*/**/*.parquet")) == lake
    small.run("verify")


def test_each_kind_of_failure_blocks_the_release_and_names_itself(small, project):
    last = current_release(small.home)
    write_files(
        project,
        {
            "data/notes.csv": "id,note\n1,\n",
            "tests/no_cheap_trips.sql": "select service from {{ ref('fct_trip') }} where total_usd < 50",
            "models/contracted.sql": "select 'one' as id",
            "models/hooked.sql": "{{ config(pre_hook='select * from nowhere') }} select 1 as id",
            "models/doubled.sql": "select 2 * trips as trips from {{ ref('trips_by_month') }}",
            "models/mine.yml": """
sources:
  - name: files
    tables:
      - name: notes
        config: {meta: {external_location: data/notes.csv}}
        columns: [{name: note, data_tests: [{not_null: {name: notes_are_there}}]}]
models:
  - {name: contracted, config: {contract: {enforced: true}}, columns: [{name: id, data_type: integer}]}
unit_tests:
  - name: doubling_triples
    model: doubled
    given: [{input: "ref('trips_by_month')", rows: [{trips: 1}]}]
    expect: {rows: [{trips: 3}]}
""",
            "tests/no_rollup_is_filled.sql": "select 1 from {{ ref('rollup_day') }}",
        },
    )
    # dbt skips whatever comes after a failed test, so some faults show only once others are gone.
    said = small.run("build", fails=True).stderr
    for cause in (
        "no_cheap_trips",
        "notes_are_there",
        "enforced contract",
        "nowhere",
    ):
        assert cause in said
    (project / "tests" / "no_cheap_trips.sql").unlink()
    assert "no_rollup_is_filled" in small.run("build", fails=True).stderr
    shutil.rmtree(project / "tests")
    assert "doubling_triples" in small.run("build", fails=True).stderr
    assert current_release(small.home) == last


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"models/bad.sql": "select * from {{ ref('absent') }}"}, "'absent' which was not found"),
        ({"models/changepoints.sql": "select 1"}, "as part of cityflow is"),
        ({"dbt_project.yml": "{name: mine, models: {+schema: mine}}"}, "under its own name"),
    ],
)
def test_a_project_that_cannot_be_used_stops_the_release_and_no_month(small, project, files, cause):
    write_files(project, files)
    small.generate("green", JANUARY, seed=1)
    said = small.run("build", fails=True)
    assert cause in said.stderr
    assert "Built 1 service-month" in said.stdout
    assert fingerprint(small.home) == small.before


def test_edits_to_cityflows_own_project_take_effect(small, tmp_path):
    small.withdraw_february()
    edits = {
        "seeds/limits.csv": "most\n5000\n",
        "models/new/dearest.sql": """{{ config(alias='top', schema='extra') }}
select max(total_usd) < any_value(most) as holds, {{ var('answer') }} as answer
from {{ ref('fct_trip') }}, {{ ref('limits') }}""",
        "models/new/new.yml": "models: [{name: dearest, columns: [{name: holds}]}]",
        "tests/trips_are_few.sql": "{{ config(severity='warn') }} select 1 from {{ ref('fct_trip') }}",
    }
    environment = edited_project(tmp_path, edits)
    with (tmp_path / "cityflow_dbt" / "dbt_project.yml").open("a") as file:
        file.write("vars: {answer: 42}\n")
    said = cityflow("build", "--home", small.home.root, env=environment)
    assert "(rollups out of date)" in said.stderr
    assert query(small.home, "from main_extra.top") == [(True, 42)]

    test = "select service from {{ source('lake', 'trips') }} where service = 'green'"
    write_files(tmp_path / "cityflow_dbt", {"tests/no_trip_is_green.sql": test})
    said = cityflow("build", "--home", small.home.root, env=environment, fails=True)
    assert f"Failed: green {JANUARY}: The dbt test no_trip_is_green found" in said.stderr


def test_the_weather_walkthrough_runs_as_written_with_no_network(real_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    home = Home(tmp_path / "cityflow-data")
    (source := tmp_path / "source").mkdir()
    for path in (*real_data.glob("tlc/taxi*"), *real_data.glob("tlc/*2024-0[23].parquet")):
        shutil.copyfile(path, source / path.name)
    run("build", "--source", source)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "central_park_weather.csv").symlink_to(
        real_data / "reference" / "central_park_weather.csv"
    )
    # Every Python process of the walkthrough notes each host that it looks up or connects to.
    watch = f"""import sys
def note(event, arguments):
    if event == "socket.getaddrinfo" or (event == "socket.connect" and isinstance(arguments[1], tuple)):
        print(arguments, file=open({str(tmp_path / "hosts")!r}, "a"))
sys.addaudithook(note)"""
    write_files(tmp_path, {"watch/sitecustomize.py": watch, "hosts": ""})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "watch"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    page = (ROOT / "docs" / "models.md").read_text().partition("## A walkthrough")[2]
    commands = re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1]
    done = subprocess.run(["sh", "-ec", commands], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Warning: The dbt test every_day_has_weather found 31 failing rows" in done.stderr
    assert (tmp_path / "hosts").read_text() == ""
    [(trips,)] = query(home, "select count(*) from fct_trip where pickup_date = '2024-02-28'")
    day = "select trips, rain_inches, is_wet from trips_and_weather where date = '2024-02-28'"
    assert query(home, day) == [(trips, 0.17, True)]
