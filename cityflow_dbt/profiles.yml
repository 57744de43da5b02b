# dbt works in a named in-memory database that cityflow has filled with views of the lake's files.
cityflow:
  target: memory
  outputs:
    memory:
      type: duckdb
      path: "{{ var('database', ':memory:') }}"
      threads: 1
      keep_open: false
