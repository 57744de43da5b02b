"""Holds metrics.yml, importable as cityflow_metrics so that it ships in the wheel."""
