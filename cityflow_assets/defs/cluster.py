"""Joins a cluster: Redis hands out the runs, Postgres records them, and all share one home."""

import os
from importlib.util import find_spec

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.defs.instance import open_instance
from cityflow_assets.home.paths import Home

POSTGRES, REDIS = "CITYFLOW_POSTGRES_URL", "CITYFLOW_REDIS_URL"


def require_cluster() -> None:
    """Says what is missing now, where Dagster and Celery would each retry for minutes."""
    if not all(map(find_spec, ("dagster_celery", "dagster_postgres", "redis"))):
        raise CityflowError('A cluster needs the extra: pip install ".[cluster]" in the checkout.')
    import psycopg2
    import redis

    for name, example in {POSTGRES: "postgresql://user@host/db", REDIS: "redis://host"}.items():
        if "://" not in os.environ.get(name, ""):
            raise CityflowError(f"A cluster needs {name}, such as {example}.")
    address = os.environ[POSTGRES].partition("://")[2]
    # SQLAlchemy's default driver is not the one that dagster-postgres installs.
    os.environ[POSTGRES] = f"postgresql+psycopg2://{address}"
    try:
        psycopg2.connect(f"postgresql://{address}", connect_timeout=10).close()
    except psycopg2.ProgrammingError:  # Its message would repeat the password.
        raise CityflowError(f"{POSTGRES} is not a valid Postgres URL.") from None
    except psycopg2.Error as error:
        raise CityflowError(f"{POSTGRES} cannot be used: {str(error).splitlines()[0]}.") from None
    try:
        with redis.Redis.from_url(os.environ[REDIS], socket_connect_timeout=10) as broker:
            broker.ping()
    except (redis.RedisError, ValueError) as error:
        raise CityflowError(f"{REDIS} cannot be used: {error}") from None


def run_worker(home: Home, slots: int) -> None:
    """Take runs until stopped. Each slot is a process that stays alive from run to run."""
    from dagster_celery.launcher import CeleryRunLauncher
    from dagster_celery.tasks import create_execute_job_task

    with open_instance(home, cluster=True) as instance:
        launcher = instance.run_launcher
    if not isinstance(launcher, CeleryRunLauncher):
        raise CityflowError("The cluster's dagster.yaml must have CeleryRunLauncher.")
    app = launcher.celery
    create_execute_job_task(app)
    # A run that waited behind a busy slot would be out of the reach of idle workers.
    app.conf.update(worker_disable_prefetch=True, worker_prefetch_multiplier=1)
    name = f"cityflow-{os.getpid()}@%h"
    alone = ("--without-gossip", "--without-mingle")
    app.worker_main(["worker", "-n", name, "-c", str(slots), "--loglevel", "INFO", *alone])
