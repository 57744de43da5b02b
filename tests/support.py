"""Helpers that several test files use."""

import json
import subprocess
import sys

from cityflow_assets.warehouse.reading import open_warehouse

COMMAND = [sys.executable, "-m", "cityflow_assets"]


def cityflow(*arguments, fails=False, **options):
    """Run the real command, and insist that it succeeds or fails as expected, with no traceback."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, **options
    )
    assert (done.returncode != 0) == fails, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def cityflow_json(*arguments):
    return json.loads(cityflow(*arguments, "--format", "json").stdout)


def query(home, sql):
    with open_warehouse(home) as (db, _):
        return db.execute(sql).fetchall()
