"""Spark SQL over a release. Its views are the warehouse's own, translated."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import duckdb

from cityflow_assets.core.engine import Result, open_database
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.home.paths import Home
from cityflow_assets.home.release import SHORT_NAMES, current_release, usable_release
from cityflow_assets.warehouse.reading import open_warehouse


def _register(spark: Any, db: duckdb.DuckDBPyConnection, trips: Path) -> None:
    import sqlglot
    from sqlglot.optimizer.qualify import qualify

    if not trips.exists():
        raise CityflowError(
            "This home is still in format 1, which Spark cannot read: run cityflow build."
        )
    tables = (
        "select table_name from duckdb_tables() where table_name ^@ 'dim_' and schema_name = 'main'"
    )
    for (name,) in db.execute(tables).fetchall():
        if (rows := db.table(name).to_arrow_table()).num_rows:
            spark.createDataFrame(rows).createOrReplaceTempView(name)
    # A path with a character such as [ would be taken for a pattern.
    stored = spark.read.parquet(f"{trips.as_uri()}/")
    stored.withColumn("source_month", stored.source_month.cast("date")).createOrReplaceTempView(
        "lake_trips"
    )
    for name, parent in {"stg_trips": "lake_trips", "fct_trip": "stg_trips"}.items():
        [(view,)] = db.execute(
            "select sql from duckdb_views() where view_name = ? and schema_name = 'main'", [name]
        ).fetchall()
        query = sqlglot.parse_one(view, dialect="duckdb").expression
        for table in query.find_all(sqlglot.exp.Table):
            if table.db:
                table.set(
                    "this",
                    sqlglot.exp.to_identifier(f"{table.db}_{table.name}".removeprefix("main_")),
                )
                table.set("db", None)
        # This lists the columns of each `*`, since Sail has no EXCLUDE.
        query = qualify(
            query, schema={parent: dict.fromkeys(spark.table(parent).columns, "unknown")}
        )
        spark.sql(query.sql("spark")).createOrReplaceTempView(name)
    for short, name in SHORT_NAMES.items():
        spark.table(name).createOrReplaceTempView(short)


@contextmanager
def run_spark_sql(home: Home, query: str, remote: str | None) -> Iterator[Result]:
    """On the Spark Connect cluster at `remote`, which must see the home's files, else in Sail."""
    os.environ.setdefault("RUST_LOG", "off")
    try:
        from pysail.spark import SparkConnectServer
        from pyspark.errors import PySparkException
        from pyspark.sql.connect.session import SparkSession
    except ImportError:
        raise CityflowError("Spark is an extra: run pip install 'cityflow[spark]'.") from None
    with ExitStack() as stack:
        if remote is None:
            server = SparkConnectServer(ip="127.0.0.1", port=0)
            server.start(background=True)
            stack.callback(server.stop)
            remote = "sc://{}:{}".format(*server.listening_address or ())
        try:
            spark = SparkSession(remote)
            # By default a cluster that is not there is tried again for ten minutes.
            spark.client.set_retry_policies([])
            spark.conf.set("spark.sql.session.timeZone", "UTC")
            stack.callback(spark.stop)
            if current_release(home):
                with open_warehouse(home) as (db, _):
                    _register(spark, db, usable_release(home).folder(home) / "trips")
            rows = spark.sql(query).toArrow()
        except PySparkException as error:
            raise CityflowError(str(error).strip()) from None
        db = stack.enter_context(open_database(None))
        db.execute("set timezone = 'UTC'")
        yield Result(db, db.from_arrow(rows))
