"""An engine that lasts from month to month carries nothing over."""

import duckdb
import pytest

from cityflow_assets.core.engine import borrow


def test_a_borrowed_database_is_empty_after_a_month_a_failure_or_a_spill(tmp_path):
    def fail(db):
        with pytest.raises(duckdb.CatalogException), borrow(tmp_path) as other:
            other.execute("from held")

    def spill(db):
        db.execute("set memory_limit = '30MB'; set threads = 1")
        db.execute("create table big as select hash(range) from range(8000000)")

    for number, work in enumerate((lambda db: None, fail, spill, lambda db: None)):
        (scratch := tmp_path / str(number)).mkdir()
        with borrow(scratch) as db:
            assert db.execute("select count(*) from duckdb_tables()").fetchall() == [(0,)]
            db.execute("create table held as select 1; create temp table passing as select 1")
            work(db)
            assert (scratch / "spill").exists() == (work is spill)
