# cityflow copies this project, then adds `vars` (the codes and zones that ingest also uses) and the
# rollups' columns (from metrics.yml). See cityflow_assets/models/project.py.
name: cityflow
profile: cityflow
require-dbt-version: ">=1.11.0,<1.12.0"

flags:
  send_anonymous_usage_stats: false

# A model's tag is the stage that builds it: once, for each month, or for each release.
models:
  cityflow:
    dimensions: {+tags: dimensions, +materialized: table}
    staging: {+tags: month, +materialized: view}
    facts: {+tags: month, +materialized: view}
    rollups: {+tags: month, +materialized: table}
    bikes: {+tags: [release, bikes], +materialized: table}
    marts: {+tags: release, +materialized: table}
