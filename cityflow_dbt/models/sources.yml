# cityflow makes each source a view or a table with exactly these columns and types, before dbt runs.
# `made_from` names the Dagster assets behind a source that is not an asset itself.
# The source `lake` is in trips/trips.yml, since the models there share its columns.
sources:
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
          - {name: is_mapped, data_type: boolean}
          - {name: is_airport, data_type: boolean}
          - {name: is_congestion_zone, data_type: boolean}
          - {name: is_congestion_edge, data_type: boolean}
          - {name: is_congestion_control, data_type: boolean}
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
          - {name: license_class, data_type: varchar}
          - {name: drivers, data_type: double}
          - {name: vehicles, data_type: double}
          - {name: vehicles_per_day, data_type: double}
          - {name: days_per_vehicle, data_type: double}
          - {name: hours_per_vehicle_day, data_type: double}
          - {name: days_per_driver, data_type: double}
          - {name: hours_per_driver_day, data_type: double}
          - {name: minutes_per_trip, data_type: double}
          - {name: card_share, data_type: double}
          - {name: shared_trips_per_day, data_type: double}
          - {name: problem, data_type: varchar, description: "Why the report cannot be read, on its only row."}
