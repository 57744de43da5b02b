"""Dagster wiring. Each asset calls a stage, and reports what that stage committed."""
