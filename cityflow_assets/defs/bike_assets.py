"""The live bike feed: its assets, its jobs, and the schedule that polls it."""

import dagster as dg

from cityflow_assets.core.checks import Outcome
from cityflow_assets.defs.jobs import POLL_JOB
from cityflow_assets.defs.liveness import UNFINISHED
from cityflow_assets.defs.reporting import Events, attempt, report
from cityflow_assets.home.paths import Home
from cityflow_assets.home.settings import Settings

KEPT_POLLS = 120


def bike_assets(home: Home) -> list[dg.AssetsDefinition]:
    def poll() -> Outcome:
        from cityflow_assets.bikes import poller

        done = poller.poll(home)
        note = {"note": done.skipped} if done.skipped else {}
        return Outcome(
            {
                "bike_snapshots": {"docks": done.docks, **note},
                "bike_departures": {"new_departures": done.departures},
            }
        )

    def simulate() -> Outcome:
        from cityflow_assets.bikes import simulation

        last = simulation.Simulation.read(home)
        done = simulation.simulate(home, *((last.days, last.last_day) if last else ()))
        figures = {"rows": done.observed + done.modelled, "note": " ".join(done.remarks())}
        return Outcome({"simulated_rides": figures})

    def spec(name: str, description: str, *deps: str) -> dg.AssetSpec:
        kinds = {"polars", "parquet"}
        return dg.AssetSpec(
            name, description=description, deps=deps, group_name="bike_feed", kinds=kinds
        )

    polled = [
        spec("bike_snapshots", "Each dock's level at each poll, kept for a set retention."),
        spec("bike_departures", "Falls in a dock's level that are not trucks.", "bike_snapshots"),
    ]
    simulated = spec(
        "simulated_rides",
        "The rides of sim_trips: all departures so far, and the last backfill that was asked for.",
        "bike_departures",
    )

    @dg.multi_asset(specs=polled, can_subset=True)
    def poll_feed(context: dg.AssetExecutionContext) -> Events:
        yield from report(context, attempt(context, poll))

    @dg.multi_asset(name="simulate", specs=[simulated])
    def simulate_rides(context: dg.AssetExecutionContext) -> Events:
        yield from report(context, attempt(context, simulate))

    return [poll_feed, simulate_rides]


def poll_schedule(home: Home) -> dg.ScheduleDefinition:
    @dg.schedule(
        job_name=POLL_JOB,
        cron_schedule=Settings.load(home).bikes.poll_schedule,
        execution_timezone="UTC",
        default_status=dg.DefaultScheduleStatus.STOPPED,
    )
    def poll_bike_feed(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Takes a snapshot of Citi Bike's docks. A late one would be of no use, so none queues."""
        polls = dg.RunsFilter(job_name=POLL_JOB, statuses=UNFINISHED)
        if context.instance.get_runs(polls, limit=1):
            return dg.SkipReason("The last poll has not finished.")
        # Each run leaves a file of events, and there are 1,440 a day.
        for run in context.instance.get_runs(dg.RunsFilter(job_name=POLL_JOB))[KEPT_POLLS:]:
            context.instance.delete_run(run.run_id)
        return dg.RunRequest()

    return poll_bike_feed
