name: cityflow
profile: cityflow
require-dbt-version: ">=1.11.0,<1.12.0"

flags:
  send_anonymous_usage_stats: false

# A model tagged `dimensions` is built once, and one tagged `month` for each month, along with whatever
# they read. Every other model, seed and snapshot is built for each release.
models:
  cityflow:
    +materialized: table
    +persist_docs:
      relation: "{{ (target.name != 'month') | as_bool }}"
      columns: "{{ (target.name != 'month') | as_bool }}"
    dimensions: {+tags: dimensions}
    trips: {+tags: month, +materialized: view}
    rollups: {+tags: month}

data_tests:
  cityflow:
    warnings: {+severity: warn}
