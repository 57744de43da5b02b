"""Each check is broken on purpose, and what it guards stays out of the release."""

import re
import shutil
from decimal import Decimal

import dagster as dg
import polars as pl
import pytest
from homes import FEBRUARY, JANUARY, edited_project, fingerprint, rewrite, trips
from support import cityflow, query

from cityflow_assets.defs.assembly import build_definitions
from cityflow_assets.defs.instance import open_instance
from cityflow_assets.home.release import current_release
from cityflow_assets.ingest import stage as ingest_stage
from cityflow_assets.publish import site
from cityflow_assets.publish import stage as release_stage
from cityflow_assets.warehouse import month as month_stage
from cityflow_assets.warehouse.project import SHIPPED

pytestmark = pytest.mark.slow


def edit(path, change):
    frame = pl.read_parquet(path.read_bytes())
    change(frame).cast(frame.schema).write_parquet(path)


def drop_a_row(frame):
    return frame[1:]


def add_to_one(column, amount):
    def change(frame):
        at = frame[column].is_not_null().arg_max()
        return frame.with_columns(frame[column].scatter(at, frame[column][at] + amount))

    return change


def add_a_cent(column):
    return add_to_one(column, Decimal("0.01"))


def swap_two_zones(frame):
    first, second = frame["pickup_zone"].mode()[0], frame["pickup_zone"].min()
    second = frame["pickup_zone"].max() if first == second else second
    return frame.with_columns(pl.col("pickup_zone").replace({first: second, second: first}))


def tip_on_cash(frame):
    is_cash = pl.col("payment_type") == "cash"
    return frame.with_columns(tip_usd=pl.when(is_cash).then(0).otherwise("tip_usd"))


@pytest.fixture
def faulty(monkeypatch, small):
    """Makes a stage write wrong files, just before it checks them."""

    def trips_files(changes):
        write = ingest_stage.write_lake_files

        def wrongly(source, match, month, *others):
            files, filled = write(source, match, month, *others)
            if change := changes.get((match.service, month)):
                edit(files["trips"], change)
            return files, filled

        monkeypatch.setattr(ingest_stage, "write_lake_files", wrongly)

    def staged_files(module, check, changes):
        original = getattr(module, check)

        def wrongly(*arguments, **options):
            for pattern, change in changes.items():
                for path in (small.home.root / "staging").rglob(pattern):
                    edit(path, change)
            return original(*arguments, **options)

        monkeypatch.setattr(module, check, wrongly)

    trips_files.staged = staged_files
    return trips_files


def failures(home):
    sql = "select service, strftime(source_month, '%Y-%m'), failure from mart_source_freshness"
    return {row[:2]: row[2] for row in query(home, f"{sql} where failure is not null")}


def last_check(home, asset, name, month=None):
    """Whether Dagster last recorded this check as passed."""
    with open_instance(home) as instance:
        key = dg.AssetCheckKey(dg.AssetKey(asset), name)
        history = instance.event_log_storage.get_asset_check_execution_history(key, 50)
    return next(
        it.evaluation.passed
        for it in history
        if it.status.value != "PLANNED" and it.partition == month
    )


def materialise(home, selection, month=None):
    """What a click in the UI, or one run of a backfill, does."""
    job = dg.define_asset_job("clicked", selection)
    everything = dg.Definitions.merge(build_definitions(home), dg.Definitions(jobs=[job]))
    job = everything.resolve_job_def("clicked")
    return job.execute_in_process(partition_key=month, raise_on_error=False).success


def test_a_month_that_fails_ingest_keeps_its_last_version_by_every_route(small, faulty):
    good = trips(small.home)
    rewrite(small.file("yellow", JANUARY), lambda rows: rows[: len(rows) * 3 // 4])
    shutil.copyfile(small.file("green", FEBRUARY), small.file("green", JANUARY))
    small.generate("fhvhv", JANUARY, seed=1)
    rewrite(small.file("fhv", FEBRUARY), lambda rows: rows[:0])
    faulty({("fhvhv", JANUARY): drop_a_row, ("yellow", FEBRUARY): add_a_cent("total_usd")})
    expected = {
        ("yellow", JANUARY): ("restatement_keeps_its_rows", "--force"),
        ("green", JANUARY): ("file_is_mostly_this_months_trips", "outside_month"),
        ("fhvhv", JANUARY): ("source_equals_clean_plus_quarantine", "rows, and the lake"),
        ("yellow", FEBRUARY): ("source_equals_clean_plus_quarantine", "total_cents"),
        ("fhv", FEBRUARY): ("file_is_mostly_this_months_trips", "no rows"),
    }

    said = small.run("build", fails=True).stderr
    status = small.run("status", fails=True).stdout
    shown = failures(small.home)
    assert shown.keys() == expected.keys()
    for (service, month), (check, cause) in expected.items():
        assert cause in shown[service, month]
        assert shown[service, month] in said
        assert f"{service} {month}: {shown[service, month]}" in status
        assert not last_check(small.home, f"trips_{service}", check, month)
    released = trips(small.home)
    assert released.keys() - good.keys() == {("green", FEBRUARY), ("fhvhv", FEBRUARY)}
    assert good.items() <= released.items()

    unchecked = dg.AssetSelection.assets("trips_fhvhv").without_checks()
    assert not materialise(small.home, unchecked, JANUARY)
    assert materialise(small.home, ["fct_trip"], JANUARY)
    assert materialise(small.home, dg.AssetSelection.assets("release").without_checks())
    assert trips(small.home) == released
    assert failures(small.home) == shown

    forced = small.run("build", "--force", "--services", "yellow", "--months", JANUARY)
    lost = trips(small.home)["yellow", JANUARY][0] - good["yellow", JANUARY][0]
    assert lost < -100
    assert f"Restated yellow {JANUARY}: {lost:+,} trips" in forced.stdout


def test_a_month_that_fails_a_dbt_test_or_reconcile_keeps_its_last_version(
    small, faulty, monkeypatch
):
    small.withdraw_february()
    good = trips(small.home)
    for service, _ in good:
        small.generate(service, JANUARY, seed=1)
    faulty({("green", JANUARY): tip_on_cash})
    faulty.staged(
        month_stage,
        "reconcile_rollups",
        {
            "yellow-rollup_zone_day.parquet": swap_two_zones,
            "fhvhv-rollup_hour.parquet": add_a_cent("revenue_usd"),
        },
    )

    said = small.run("build", fails=True).stderr
    shown = {service: message for (service, _), message in failures(small.home).items()}
    assert shown.keys() == {"green", "yellow", "fhvhv"}
    assert all(message in said for message in shown.values())
    assert "tips_are_null_where_none_could_be_recorded" in shown["green"]
    assert "pickup_zone=" in shown["yellow"]
    words = shown["fhvhv"].split()
    assert words[0] == "revenue_usd"
    assert "hour=" in shown["fhvhv"]
    written, counted = float(words[words.index("is") + 1]), float(words[words.index("and") + 1])
    assert round(written - counted, 2) == 0.01
    assert not last_check(small.home, "fct_trip", "rollups_reconcile_with_trips", JANUARY)
    assert not last_check(
        small.home, "fct_trip", "tips_are_null_where_none_could_be_recorded", JANUARY
    )
    released = trips(small.home)
    assert [key for key in good if released[key] != good[key]] == [("fhv", JANUARY)]

    # A retry takes what is now right, and still refuses the trips that are wrong.
    monkeypatch.undo()
    assert not materialise(small.home, dg.AssetSelection.assets("rollup_day"), JANUARY)
    assert small.run("status", fails=True).stdout.count("last good version is kept") == 1


def test_a_release_that_fails_its_checks_is_not_swapped_in(small, faulty, monkeypatch):
    last = current_release(small.home)
    faulty.staged(
        release_stage, "reconcile_published", {"daily*.parquet": add_a_cent("revenue_usd")}
    )
    monkeypatch.setattr(site, "MAX_FILE_BYTES", 1000)

    said = small.run("build", "--services", "green", "--months", FEBRUARY, fails=True).stderr
    assert "revenue_usd at service=" in said
    assert "in the published daily" in said
    assert "bytes of 1,000" in said
    assert not last_check(small.home, "site", "published_reconciles_with_rollups")
    assert not last_check(small.home, "site", "published_files_fit_a_static_host")
    assert current_release(small.home) == last
    assert fingerprint(small.home) == small.before
    assert "a newer one is due" in small.run("status").stdout
    small.run("verify")


def test_a_cell_that_no_total_covers_is_still_checked_in_its_file(small, faulty):
    faulty.staged(
        month_stage,
        "reconcile_rollups",
        {"green-rollup_day.parquet": add_to_one("airport_trips", 1)},
    )
    said = small.run("build", "--services", "green", "--months", FEBRUARY, fails=True).stderr
    assert "airport_trips at service=green" in said
    assert fingerprint(small.home) == small.before


def test_a_wrong_fare_tip_distance_or_zone_in_a_model_stops_the_release(small, tmp_path):
    small.withdraw_february()
    last, model = current_release(small.home), "models/trips/stg_trips.sql"
    sql = (SHIPPED / model).read_text()
    faults = {
        "yellow": ("fare_usd", "fare_usd * 2", r"fare_usd at .*date="),
        "green": ("tip_usd", "tip_usd + 0.01", r"tip_usd at .*date="),
        "fhvhv": ("distance_miles", "distance_miles + 1", r"distance_miles at .*date="),
        "fhv": ("dropoff_zone_id", "dropoff_zone_id % 265 + 1", r"trips at .*dropoff_zone="),
    }
    for service, (column, wrong, _) in faults.items():
        sql = sql.replace(
            f"    {column},", f"    if(service = '{service}', {wrong}, {column}) as {column},"
        )
    said = cityflow(
        "build", "--home", small.home.root, env=edited_project(tmp_path, {model: sql}), fails=True
    )
    for service, (*_, named) in faults.items():
        assert re.search(
            rf"{service} {JANUARY}: {named}.* is \S+ in rollup_\w+, and \S+ in the lake",
            said.stderr,
        )
    assert current_release(small.home) == last


def test_a_month_whose_source_is_gone_outlives_a_new_test_that_it_fails(small, tmp_path):
    small.withdraw_february()
    small.file("green", JANUARY).unlink()
    last = current_release(small.home)
    test = {"tests/no_green.sql": "select 1 from {{ ref('fct_trip') }} where service = 'green'"}
    said = cityflow(
        "build", "--home", small.home.root, env=edited_project(tmp_path, test), fails=True
    )
    assert f"green {JANUARY}: The dbt test no_green" in said.stderr
    assert current_release(small.home) != last
    assert fingerprint(small.home) == small.before
