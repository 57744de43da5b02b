"""Seeded Parquet files shaped like the TLC's, each recording what was planted in it."""
