# A cluster's Dagster instance. It is copied into the home once, and is yours to edit there.
telemetry:
  enabled: false
nux:
  enabled: false
storage:
  postgres:
    postgres_url:
      env: CITYFLOW_POSTGRES_URL
# At least the slots of all workers together. Runs beyond the slots wait in Redis.
concurrency:
  runs:
    max_concurrent_runs: $RUNS
run_coordinator:
  module: dagster.core.run_coordinator
  class: QueuedRunCoordinator
  config:
    dequeue_interval_seconds: 1
run_launcher:
  module: dagster_celery.launcher
  class: CeleryRunLauncher
  config:
    broker:
      env: CITYFLOW_REDIS_URL
    backend:
      env: CITYFLOW_REDIS_URL
# The sensor notices a killed worker within seconds. These limits are for one that hangs.
run_monitoring:
  enabled: true
  start_timeout_seconds: 21600
  max_runtime_seconds: 21600
# A run whose worker died is run again. A month that failed a check would only fail again.
run_retries:
  enabled: true
  max_retries: 3
  retry_on_asset_or_op_failure: false
compute_logs:
  module: dagster.core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
# This is for the console. The UI has every event.
python_logs:
  python_log_level: ERROR
