"""A real `cityflow dev`: a backfill and the schedule each end in a release, with no second click."""

import dagster as dg
import pytest
from daemons import dev
from homes import SCALES, rewrite, run, trips, wait_for
from standin import standin

from cityflow_assets.core.months import shift, this_month
from cityflow_assets.defs.assembly import build_definitions
from cityflow_assets.defs.instance import open_instance
from cityflow_assets.home.inventory import Inventory
from cityflow_assets.home.paths import Home
from cityflow_assets.home.release import current_release
from cityflow_assets.home.settings import Settings
from cityflow_assets.synthetic.month import generate_month
from cityflow_assets.synthetic.schematic import write_schematic

pytestmark = pytest.mark.slow


def released(home):
    return current_release(home) and {it.month for it in Inventory.read(home.current).builds}


def test_a_backfill_and_the_schedule_run_through_to_a_release(tmp_path):
    source, home = tmp_path / "source", Home(tmp_path / "home")
    old, new = shift(this_month(), -4), shift(this_month(), -2)
    write_schematic(source)
    for service, month in (("green", old), ("yellow", old), ("green", new)):
        path = generate_month(service, month, source, source, SCALES[service])
        if service == "yellow":
            rewrite(path, lambda rows: rows[:0])
    with standin() as host:
        host.publish(*source.iterdir())
        home.create()
        # The schedule follows the months after this one, so the older is the backfill's alone.
        Settings(
            source=host.url,
            zones=str(source),
            services=["green", "yellow"],
            months=shift(new, -1),
            schedule="* * * * *",
        ).save(home)
        with dev(home) as ui, open_instance(home) as instance:
            ui.backfill([old])
            wait_for(lambda: released(home) == {old, new}, "a release of both months", pause=1)
            ui.process.terminate()
            assert ui.process.wait(600) == 0

            def launched(tag, job=None):
                runs = instance.get_runs(dg.RunsFilter(job_name=job))
                return {it.tags.get("dagster/partition") for it in runs if tag in it.tags}

            assert launched("dagster/backfill") == {old}
            assert new in launched("dagster/schedule_name")
            assert launched("dagster/sensor_name", "publish_release") == {None}
            key = dg.AssetCheckKey(dg.AssetKey("trips_yellow"), "file_is_mostly_this_months_trips")
            history = instance.event_log_storage.get_asset_check_execution_history(key, 50)
            assert {
                (it.partition, it.status.value) for it in history if it.status.value != "PLANNED"
            } == {(old, "FAILED")}
    assert trips(home).keys() == {("green", old), ("green", new)}
    assert f"yellow {old}: " in run("status", "--home", home.root, fails=True).stdout


def test_one_tick_of_the_schedule_asks_for_every_pending_month(small):
    small.generate("green", "2025-03")
    definitions = build_definitions(small.home).get_repository_def()
    with open_instance(small.home) as instance:
        context = dg.build_schedule_context(instance, repository_def=definitions)
        tick = definitions.get_schedule_def("refresh").evaluate_tick(context)
    assert sorted(it.partition_key for it in tick.run_requests) == ["2025-02", "2025-03"]


def test_a_new_home_fetches_and_releases_nothing(tmp_path):
    home = Home(tmp_path)
    home.create()
    definitions = build_definitions(home).get_repository_def()
    with open_instance(home) as instance:
        context = dg.build_schedule_context(instance, repository_def=definitions)
        tick = definitions.get_schedule_def("refresh").evaluate_tick(context)
        assert "has no source" in tick.skip_message
        context = dg.build_sensor_context(instance, repository_def=definitions)
        assert (
            not definitions.get_sensor_def("release_when_idle").evaluate_tick(context).run_requests
        )
