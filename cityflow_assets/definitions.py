"""The Dagster code location."""

import dagster as dg

from cityflow_assets.defs.assembly import build_definitions
from cityflow_assets.home.paths import Home


@dg.definitions
def defs() -> dg.Definitions:
    home = Home.at()
    home.create()
    return build_definitions(home)
