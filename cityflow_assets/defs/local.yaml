# A home's Dagster instance. It is copied into the home once, and is yours to edit there.
telemetry:
  enabled: false
nux:
  enabled: false
concurrency:
  runs:
    max_concurrent_runs: $RUNS
run_coordinator:
  module: dagster.core.run_coordinator
  class: QueuedRunCoordinator
  config:
    dequeue_interval_seconds: 1
event_log_storage:
  module: cityflow_assets.defs.private_api
  class: EventLog
  config:
    base_dir:
      env: DAGSTER_HOME
run_launcher:
  module: cityflow_assets.defs.private_api
  class: ForkingRunLauncher
run_monitoring:
  enabled: true
  start_timeout_seconds: 600
  max_runtime_seconds: 21600
# Capturing output starts two processes for each run, and the stages print nothing.
compute_logs:
  module: dagster.core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
# This is for the console. The UI has every event.
python_logs:
  python_log_level: ERROR
