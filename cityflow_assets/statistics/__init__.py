"""Analyses of the rollups. Each is a table of the warehouse, built with every release.

scipy, statsmodels and ruptures are slow to load, so each is imported where it is first needed.
"""

import importlib


def import_libraries() -> None:
    for name in ("statsmodels.tsa.seasonal", "scipy.stats", "ruptures"):
        importlib.import_module(name)
