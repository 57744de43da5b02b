# For a plain `dagster dev` in this folder. `cityflow dev` uses the home's own instance instead.
telemetry:
  enabled: false
concurrency:
  runs:
    max_concurrent_runs: 2
