"""What the fork server imports, once for all its workers."""

import gc

# Collecting among half a million objects that live for ever takes a quarter of the time.
gc.disable()

import dagster._core.storage.schedules  # noqa: E402, F401
import pandas  # noqa: E402, F401

import cityflow_assets.defs.event_log  # noqa: E402
import cityflow_assets.defs.runs  # noqa: E402, F401

gc.freeze()
gc.set_threshold(50_000)
gc.enable()
