cityflow:
  target: sandbox
  outputs:
    # For `cityflow dbt`, and for plain dbt with CITYFLOW_HOME set: a copy of the warehouse to try things in.
    sandbox:
      type: duckdb
      path: ":memory:"
      attach:
        - {path: "{{ env_var('CITYFLOW_HOME', '.') }}/sandbox.duckdb", alias: warehouse}
      database: warehouse
      settings: {search_path: warehouse.main}
      external_root: "{{ env_var('CITYFLOW_HOME', '.') }}/dbt"
      config_options: {autoinstall_known_extensions: false}

    # The draft of a release, in the home's staging folder.
    release:
      type: duckdb
      path: "{{ env_var('CITYFLOW_DRAFT', '.') }}/warehouse.duckdb"
      external_root: "{{ env_var('CITYFLOW_HOME', '.') }}/external"
      config_options: {autoinstall_known_extensions: false}

    # One month's trips. dbt runs in the Dagster step's process, and shares its DuckDBResource's database.
    month:
      type: duckdb
      path: ":memory:cityflow/memory"
      config_options: {custom_user_agent: dagster}
