# cityflow makes each source a view or a table with exactly these columns and types, before dbt runs.
# `made_from` names the Dagster assets behind a source that is not an asset itself.
sources:
  - name: lake
    description: The Parquet files that ingest writes, one set for each service and month.
    tables:
      - name: trips
        description: Trips that passed the quarantine rules, with bad measurements withheld.
        config: {meta: {dagster: {asset_key: [trips]}}}
        columns:
          - {name: service, data_type: varchar}
          - {name: source_month, data_type: date}
          - {name: source_row, data_type: integer}
          - {name: operator, data_type: varchar}
          - {name: payment_type, data_type: varchar}
          - {name: pickup_at, data_type: timestamp}
          - {name: pickup_date, data_type: date}
          - {name: pickup_hour, data_type: tinyint}
          - {name: dropoff_lag_ms, data_type: bigint, description: "What dropoff_at exceeds pickup_at by, less any duration_seconds."}
          - {name: pickup_zone_id, data_type: smallint}
          - {name: dropoff_zone_id, data_type: smallint}
          - {name: duration_seconds, data_type: integer}
          - {name: wait_seconds, data_type: integer}
          - {name: on_scene_seconds, data_type: integer}
          - {name: distance_millimiles, data_type: integer, description: Trip distance in thousandths of a mile.}
          - {name: passenger_count, data_type: integer}
          - {name: rate_code, data_type: integer, description: The meter's rate code as the file gives it.}
          - {name: trip_type, data_type: integer, description: "A green taxi's code: 1 street hail, 2 dispatch."}
          - {name: shared_riders, data_type: integer}
          - {name: pickup_longitude, data_type: double}
          - {name: pickup_latitude, data_type: double}
          - {name: dropoff_longitude, data_type: double}
          - {name: dropoff_latitude, data_type: double}
          - {name: fare_cents, data_type: integer, description: fare_usd in cents.}
          - {name: tip_cents, data_type: integer, description: tip_usd in cents.}
          - {name: total_cents, data_type: integer, description: total_usd in cents.}
          - {name: tolls_cents, data_type: integer, description: tolls_usd in cents.}
          - {name: extra_cents, data_type: integer, description: extra_usd in cents.}
          - {name: mta_tax_cents, data_type: integer, description: mta_tax_usd in cents.}
          - {name: improvement_surcharge_cents, data_type: integer, description: improvement_surcharge_usd in cents.}
          - {name: ehail_fee_cents, data_type: integer, description: ehail_fee_usd in cents.}
          - {name: black_car_fund_cents, data_type: integer, description: black_car_fund_usd in cents.}
          - {name: sales_tax_cents, data_type: integer, description: sales_tax_usd in cents.}
          - {name: congestion_surcharge_cents, data_type: integer, description: congestion_surcharge_usd in cents.}
          - {name: airport_fee_cents, data_type: integer, description: airport_fee_usd in cents.}
          - {name: cbd_congestion_fee_cents, data_type: integer, description: cbd_congestion_fee_usd in cents.}
          - {name: driver_pay_cents, data_type: integer, description: driver_pay_usd in cents.}
          - {name: dispatching_base, data_type: varchar}
          - {name: originating_base, data_type: varchar}
          - {name: affiliated_base, data_type: varchar}
          - {name: request_source, data_type: varchar}
          - {name: is_store_and_forward, data_type: boolean}
          - {name: is_shared_request, data_type: boolean}
          - {name: is_shared_match, data_type: boolean}
          - {name: is_access_a_ride, data_type: boolean}
          - {name: is_wav_request, data_type: boolean}
          - {name: is_wav_match, data_type: boolean}
          - {name: ride_id, data_type: varchar}
          - {name: start_station_id, data_type: varchar}
          - {name: start_station_name, data_type: varchar}
          - {name: end_station_id, data_type: varchar}
          - {name: end_station_name, data_type: varchar}
          - {name: bike_type, data_type: varchar}
          - {name: rider_type, data_type: varchar}
          - {name: bike_id, data_type: varchar}
          - {name: birth_year, data_type: integer}
          - {name: gender, data_type: varchar}
      - name: quarantine
        description: Source rows that are not a trip of their month, each with the rule that says so.
        config: {meta: {made_from: ["quarantine_{service}"]}}
        columns:
          - {name: service, data_type: varchar}
          - {name: source_month, data_type: date}
          - {name: source_row, data_type: integer}
          - {name: rule, data_type: varchar}
          - {name: total_cents, data_type: integer, description: The row's total in cents.}
          - {name: fare_cents, data_type: integer, description: The row's fare in cents.}
          - {name: original, data_type: varchar}
      - name: flagged
        description: The source rows of trips that lost a measurement, each with the flags that say why.
        config: {meta: {made_from: ["flagged_{service}"]}}
        columns:
          - {name: service, data_type: varchar}
          - {name: source_month, data_type: date}
          - {name: source_row, data_type: integer}
          - {name: flags, data_type: "varchar[]"}
          - {name: total_cents, data_type: integer, description: The total in cents if it was withheld.}
          - {name: fare_cents, data_type: integer, description: The fare in cents if it was withheld.}
          - {name: original, data_type: varchar}

  - name: reference
    description: Small tables that the dimensions are built from.
    tables:
      - name: zone_lookup
        description: The TLC's name and borough for each of the 265 taxi zones.
        config: {meta: {dagster: {asset_key: [zone_lookup]}}}
        columns:
          - {name: zone_id, data_type: smallint}
          - {name: zone, data_type: varchar}
          - {name: borough, data_type: varchar}
          - {name: service_zone, data_type: varchar}
          - {name: is_airport, data_type: boolean}
          - {name: is_congestion_zone, data_type: boolean}
          - {name: is_congestion_edge, data_type: boolean}
      - name: services
        description: The services that cityflow knows.
        columns:
          - {name: service, data_type: varchar}
          - {name: label, data_type: varchar}
          - {name: kind, data_type: varchar}
          - {name: first_month, data_type: date}

  - name: feed
    description: What comes from Citi Bike's live feed. None of it is a real ride.
    tables:
      - name: feed_stations
        description: The feed's list of stations.
        config: {meta: {made_from: [bike_snapshots]}}
        columns:
          - {name: feed_id, data_type: varchar, description: The feed's own id for the station.}
          - {name: station_id, data_type: varchar}
          - {name: station_name, data_type: varchar}
          - {name: latitude, data_type: double}
          - {name: longitude, data_type: double}
          - {name: capacity, data_type: integer}
      - name: simulated_rides
        description: The file that cityflow simulate writes.
        config: {meta: {made_from: [simulated_rides]}}
        columns:
          - {name: source, data_type: varchar}
          - {name: started_at, data_type: timestamp}
          - {name: ended_at, data_type: timestamp}
          - {name: duration_seconds, data_type: integer}
          - {name: start_station_id, data_type: varchar}
          - {name: end_station_id, data_type: varchar}
          - {name: rider_type, data_type: varchar}
          - {name: is_calibrated, data_type: boolean}

  - name: receipts
    description: What each committed service-month recorded, so that a release rescans no trips.
    config: {meta: {made_from: [fct_trip]}}
    tables:
      - name: builds
        description: One row for each service-month in the release.
        columns:
          - {name: service, data_type: varchar}
          - {name: source_month, data_type: date}
          - {name: sha256, data_type: varchar}
          - {name: source_file, data_type: varchar}
          - {name: layout, data_type: varchar}
          - {name: unknown_columns, data_type: "varchar[]"}
          - {name: is_synthetic, data_type: boolean}
          - {name: has_current_rules, data_type: boolean}
          - {name: built_at, data_type: timestamp}
          - {name: previous_clean_rows, data_type: bigint, description: Trips in the version that this one restated.}
          - {name: previous_clean_cents, data_type: bigint, description: Revenue in the version that this one restated.}
      - name: tallies
        description: Rows and cents on each side of a service-month's identity.
        columns:
          - {name: service, data_type: varchar}
          - {name: source_month, data_type: date}
          - {name: kind, data_type: varchar, description: "source, clean, withheld, quarantined or flag."}
          - {name: rule, data_type: varchar, description: The quarantine rule or flag for those two kinds.}
          - {name: row_count, data_type: bigint, description: Rows of this kind.}
          - {name: total_cents, data_type: bigint, description: The sum of their totals.}
      - name: null_counts
        description: NULLs in each lake column that a service-month's layout has.
        columns:
          - {name: service, data_type: varchar}
          - {name: source_month, data_type: date}
          - {name: column_name, data_type: varchar}
          - {name: null_rows, data_type: bigint}
      - name: failures
        description: Service-months whose last attempt failed.
        columns:
          - {name: service, data_type: varchar}
          - {name: source_month, data_type: date}
          - {name: stage, data_type: varchar, description: "Where it failed: fetch, ingest or model."}
          - {name: message, data_type: varchar, description: Why it failed.}
      - name: tlc_report
        description: The TLC's monthly report, if the home has been given one.
        columns:
          - {name: service, data_type: varchar}
          - {name: source_month, data_type: date}
          - {name: trips_per_day, data_type: double, description: The TLC's trips per day.}
          - {name: farebox_per_day_usd, data_type: double, description: The TLC's farebox per day.}
          - {name: problem, data_type: varchar, description: "Why the report cannot be read, on its only row."}
