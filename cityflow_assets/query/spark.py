"""Spark SQL over the current release. Its views are translated from the warehouse's own."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import duckdb

from cityflow_assets.core.engine import Result, open_database
from cityflow_assets.core.errors import CityflowError
from cityflow_assets.home.paths import Home
from cityflow_assets.home.release import SHORT_NAMES, current_release
from cityflow_assets.warehouse.reading import open_warehouse

_VIEWS = {"lake_trips": "lake.trips", "stg_trips": "main.stg_trips", "fct_trip": "main.fct_trip"}


def _translate(spark: Any, name: str, definition: str) -> str:
    import sqlglot
    from sqlglot import exp

    # DuckDB prints a function's name in quotes when it is also a keyword.
    text = re.sub(r'"(\w+)"\(', r"\1(", definition).replace("TIMESTAMP_US", "TIMESTAMP")
    query = sqlglot.parse_one(text, "duckdb").expression
    for number, table in enumerate(list(query.find_all(exp.Table))):
        if not isinstance(table.this, exp.Identifier):
            # The lists are patterns to DuckDB, with each special character in brackets.
            paths = [re.sub(r"\[(.)\]", r"\1", it.name) for it in table.find_all(exp.Literal)]
            paths = [Path(it).as_uri() if glob.has_magic(it) else it for it in paths]
            spark.read.parquet(*paths).createOrReplaceTempView(f"{name}_{number}")
            table.replace(exp.to_table(f"{name}_{number}"))
        elif table.db:
            table.set("this", exp.to_identifier(f"{table.db}_{table.name}".removeprefix("main_")))
            table.set("db", None)
    text = str(query.sql("spark")).replace("LIST_EXTRACT(", "TRY_ELEMENT_AT(")
    return text.replace("TO_MICROSECONDS(", "INTERVAL 1 MICROSECOND * (")


def _register(spark: Any, db: duckdb.DuckDBPyConnection) -> None:
    for (name,) in db.execute(
        "select table_name from duckdb_tables() where table_name ^@ 'dim_'"
    ).fetchall():
        if (rows := db.table(name).to_arrow_table()).num_rows:
            spark.createDataFrame(rows).createOrReplaceTempView(name)
    views = dict(
        db.execute("select schema_name || '.' || view_name, sql from duckdb_views()").fetchall()
    )
    for name, view in _VIEWS.items():
        spark.sql(_translate(spark, name, views[view])).createOrReplaceTempView(name)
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
                    _register(spark, db)
            rows = spark.sql(query).toArrow()
        except PySparkException as error:
            raise CityflowError(str(error).strip()) from None
        db = stack.enter_context(open_database(None))
        db.execute("set timezone = 'UTC'")
        yield Result(db, db.from_arrow(rows))
