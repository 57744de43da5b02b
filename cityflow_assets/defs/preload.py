"""What the fork server imports, once for all its workers."""

import gc

# Collecting among half a million objects that live for ever takes a quarter of the time.
gc.disable()

import dbt.adapters.duckdb  # noqa: E402
import dbt.cli.main  # noqa: E402
import dbt.task.build  # noqa: E402, F401
import pandas  # noqa: E402, F401

import cityflow_assets.defs.private_api  # noqa: E402
import cityflow_assets.defs.runs  # noqa: E402, F401

gc.freeze()
gc.set_threshold(1_000_000)  # A worker collects after each run.
gc.enable()
