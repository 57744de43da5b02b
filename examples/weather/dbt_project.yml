name: weather
profile: cityflow

flags:
  send_anonymous_usage_stats: false

vars:
  wet_day_inches: 0.1

models:
  weather:
    +materialized: table
    +persist_docs: {relation: true, columns: true}
