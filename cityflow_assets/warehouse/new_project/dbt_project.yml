# Each release of the home builds this project. `cityflow dbt build` tries it on a copy first.
# cityflow's models are a package of it, in dbt_packages/cityflow: use them as {{ ref('fct_trip') }}.
name: NAME
profile: cityflow

flags:
  send_anonymous_usage_stats: false

models:
  NAME:
    +materialized: table
    +persist_docs: {relation: true, columns: true}
