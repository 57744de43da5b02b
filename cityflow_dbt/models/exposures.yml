exposures:
  - name: dashboard
    label: The static dashboard
    type: dashboard
    description: The page in a home's site folder, which queries the published files in the browser.
    owner: {name: cityflow}
    depends_on:
      - ref('rollup_day')
      - ref('rollup_hour')
      - ref('rollup_zone')
      - ref('rollup_flow')
      - ref('rollup_duration')
      - ref('rollup_wait')
      - ref('rollup_fare_distance')
      - ref('rollup_zone_day')
      - ref('rollup_zone_hour')
      - ref('rollup_to_airport')
      - ref('mart_tlc_monthly')
      - ref('rollup_bike_rider')
      - ref('mart_bike_stations')
      - ref('mart_bike_routes')
      - ref('mart_bike_taxi_times')
      - ref('mart_sim_hours')
      - ref('mart_sim_routes')
      - ref('dim_zone')
      - ref('mart_source_audit')
      - ref('mart_quarantine')
      - ref('mart_flags')
      - ref('mart_null_rates')
      - ref('mart_source_freshness')
      - ref('mart_days')

  - name: command_line
    label: cityflow sql and cityflow metric
    type: application
    description: Questions asked of the warehouse, from the rollups wherever they cover them.
    owner: {name: cityflow}
    depends_on:
      - ref('fct_trip')
      - ref('quarantine')
      - ref('flagged')
      - ref('rollup_day')
      - ref('rollup_zone_day')
