models:
  - name: quarantine
    description: One row for each source row that is not a trip of its month.
    columns:
      - &service {name: service, data_type: varchar, description: "The kind of trip: yellow, green, fhv, fhvhv or citibike."}
      - &month {name: source_month, data_type: date, description: First day of the month of the source file.}
      - &row {name: source_row, data_type: integer, description: "Position in the source file, from 0."}
      - &rule {name: rule, data_type: varchar, description: The first quarantine rule that the row meets.}
      - {name: total_usd, data_type: "decimal(13, 2)", description: The row's total.}
      - {name: fare_usd, data_type: "decimal(13, 2)", description: The row's fare.}
      - &original {name: original, data_type: json, description: "The whole source row as JSON, under the file's own column names."}

  - name: flagged
    description: One row for each trip that lost a measurement. The trip itself is in fct_trip.
    columns:
      - *service
      - *month
      - *row
      - {name: flags, data_type: "varchar[]", description: Every flag that the row meets.}
      - {name: withheld_total_usd, data_type: "decimal(13, 2)", description: The source's total if fct_trip withholds it.}
      - {name: withheld_fare_usd, data_type: "decimal(13, 2)", description: The source's fare if fct_trip withholds it.}
      - *original

  - name: mart_source_audit
    description: One row for each service-month, showing that its rows and cents add up to its source's.
    columns:
      - *service
      - *month
      - {name: source_rows, data_type: bigint, description: Rows in the source file.}
      - &clean {name: clean_rows, data_type: bigint, description: Trips in fct_trip.}
      - {name: quarantined_rows, data_type: bigint, description: Rows in quarantine.}
      - {name: flagged_rows, data_type: bigint, description: Trips that lost a measurement.}
      - {name: source_usd, data_type: "decimal(22, 2)", description: The sum of the source file's totals.}
      - {name: clean_usd, data_type: "decimal(22, 2)", description: The sum of the trips' totals.}
      - {name: withheld_usd, data_type: "decimal(22, 2)", description: The totals that flags withheld.}
      - {name: quarantined_usd, data_type: "decimal(22, 2)", description: The sum of the quarantined rows' totals.}
      - {name: sha256, data_type: varchar, description: "The source file's hash, or its parts' hashes joined by +."}
      - {name: source_file, data_type: varchar, description: The source file's name.}
      - {name: layout, data_type: varchar, description: The column layout that the file has.}
      - {name: unknown_columns, data_type: "varchar[]", description: Columns of the file that its layout does not know.}
      - {name: is_synthetic, data_type: boolean, description: Whether cityflow generated the rows.}
      - {name: has_current_rules, data_type: boolean, description: False if the cleaning rules have changed since it was built.}
      - {name: built_at, data_type: timestamp, description: "When it was ingested, in UTC."}
      - {name: restated_rows, data_type: bigint, description: "Trips gained over the file that this one replaced, if any."}
      - {name: restated_usd, data_type: "decimal(23, 2)", description: "Revenue gained over the file that this one replaced, if any."}
    data_tests:
      - unique_together:
          name: service_months_are_unique
          arguments: {columns: [service, source_month]}
      - holds:
          name: every_month_adds_up_to_its_source
          arguments:
            conditions:
              - source_rows = clean_rows + quarantined_rows
              - source_usd = clean_usd + withheld_usd + quarantined_usd

  - name: mart_quarantine
    description: One row for each quarantine rule that a service-month met.
    columns:
      - *service
      - *month
      - *rule
      - {name: quarantined_rows, data_type: bigint, description: Rows that the rule names.}
      - {name: total_usd, data_type: "decimal(22, 2)", description: The sum of their totals.}
      - {name: share_of_source, data_type: double, description: Those rows over the source file's rows.}

  - name: mart_flags
    description: One row for each flag that a service-month met. A trip can have several.
    columns:
      - *service
      - *month
      - {name: flag, data_type: varchar, description: Why a measurement was withheld.}
      - {name: flagged_rows, data_type: bigint, description: Trips with the flag.}
      - {name: share_of_trips, data_type: double, description: Those trips over all of the month's.}

  - name: mart_null_rates
    description: One row for each column that a service-month has. A column that did not exist has no row.
    columns:
      - *service
      - *month
      - {name: column_name, data_type: varchar, description: The column of fct_trip.}
      - {name: null_rows, data_type: bigint, description: Trips where it is NULL.}
      - *clean
      - {name: null_rate, data_type: double, description: Those trips over all of the month's.}

  - name: mart_source_freshness
    description: One row for each month from a service's first to its last, so that gaps and failures show.
    columns:
      - *service
      - *month
      - {name: is_loaded, data_type: boolean, description: Whether the release holds the month.}
      - {name: failed_stage, data_type: varchar, description: "Where its last attempt failed: fetch, ingest or model."}
      - {name: failure, data_type: varchar, description: Why that attempt failed. A loaded month then shows its last good version.}
      - {name: trips_per_day, data_type: double, description: Trips over the days that the month's files cover.}
      - {name: volume_ratio, data_type: double, description: "That rate over the median of the three loaded months before it, allowing for the season's usual fall."}
      - {name: is_latest, data_type: boolean, description: Whether it is the service's newest loaded month.}
      - {name: lag_days, data_type: bigint, description: "For the newest month, days from its end to the release."}
      - {name: covered_days, data_type: integer, description: The days that its files cover.}

unit_tests:
  - name: a_gap_and_a_failure_each_get_a_row
    model: mart_source_freshness
    given:
      - input: ref('mart_source_audit')
        rows:
          - {service: green, source_month: 2024-01-01, clean_rows: 310}
          - {service: green, source_month: 2024-03-01, clean_rows: 155}
      - input: ref('mart_days')
        rows:
          - {service: green, source_month: 2024-01-01, is_covered: true}
          - {service: green, source_month: 2024-03-01, is_covered: true}
      - input: source('receipts', 'failures')
        rows: [{service: green, source_month: 2024-04-01, stage: ingest, message: empty}]
    expect:
      rows:
        - {source_month: 2024-01-01, is_loaded: true, failure: null, volume_ratio: null, is_latest: false}
        - {source_month: 2024-02-01, is_loaded: false, failure: null, volume_ratio: null, is_latest: false}
        - {source_month: 2024-03-01, is_loaded: true, failure: null, volume_ratio: 0.5, is_latest: true}
        - {source_month: 2024-04-01, is_loaded: false, failure: empty, volume_ratio: null, is_latest: false}
