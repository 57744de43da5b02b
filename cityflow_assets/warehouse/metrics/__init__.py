"""The metric layer: metrics.yml, and the SQL that follows from it."""
