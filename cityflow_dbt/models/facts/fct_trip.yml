models:
  - name: fct_trip
    description: One row for each trip of every service. It is a view of the lake, so a trip is stored once.
    config:
      meta: {includes_columns_of: stg_trips}
    columns:
      - {name: tip_pct, description: "The tip as a percentage of the fare, such as 20. NULL with no recorded tip or no fare."}
      - {name: speed_mph, description: Distance over duration where both are known.}
      - {name: pickup_borough, description: Borough of the pickup zone.}
      - {name: dropoff_borough, description: Borough of the dropoff zone.}
      - {name: is_airport_trip, description: "Whether either end is at JFK, LaGuardia or Newark."}
      - name: congestion_flow
        description: >-
          within, into, out_of or away from the Congestion Relief Zone; other if an end straddles its
          edge or is not on the map.
    data_tests:
      - unique_rows:
          name: trip_keys_are_unique
          description: No source row appears twice.
          arguments: {within: [service, source_month], row_number: source_row}
      - relationships_hold:
          name: trips_refer_to_their_dimensions
          description: Every zone, date, service and rate code is in its dimension.
          arguments:
            links:
              - {column: pickup_zone_id, to: ref('dim_zone'), field: zone_id}
              - {column: dropoff_zone_id, to: ref('dim_zone'), field: zone_id}
              - {column: pickup_date, to: ref('dim_date'), field: date_day}
              - {column: service, to: ref('dim_service'), field: service}
              - {column: rate_code_id, to: ref('dim_ratecode'), field: rate_code_id}
      - holds:
          name: trips_have_accepted_values
          description: Keys are present, codes are known, and no withheld value got through.
          arguments:
            conditions:
              - >-
                source_row is not null and pickup_at is not null and pickup_date is not null
                and pickup_hour is not null and pickup_zone_id is not null
                and dropoff_zone_id is not null and operator is not null and payment_type is not null
              - payment_type in ('card', 'cash', 'no_charge', 'dispute', 'unknown', 'flex', 'not_recorded', 'app')
              - duration_seconds > 0
              - distance_miles > 0
              - passenger_count > 0
              - fare_usd >= 0
              - wait_seconds >= 0
      - holds:
          name: tips_are_null_where_none_could_be_recorded
          description: Cash, no-charge, disputed and unknown payments have no tip, not a tip of zero.
          arguments:
            conditions:
              - payment_type not in ('cash', 'no_charge', 'dispute', 'unknown') or tip_usd is null
      - holds:
          name: fees_are_null_where_they_did_not_exist
          description: A fee is NULL before its first month, and for a service that lacks it.
          arguments:
            conditions:
              - >-
                (source_month >= date '2019-02-01' or congestion_surcharge_usd is null)
                and (source_month >= date '2021-04-01' or airport_fee_usd is null)
                and (source_month >= date '2025-01-01' or cbd_congestion_fee_usd is null)
                and (service <> 'green' or airport_fee_usd is null)
                and (service = 'fhvhv' or driver_pay_usd is null)

unit_tests:
  - name: a_trip_gets_its_rates_and_places
    model: fct_trip
    given:
      - input: ref('stg_trips')
        rows:
          - {source_row: 0, pickup_zone_id: 1, dropoff_zone_id: 1, fare_usd: 10, tip_usd: 2, distance_miles: 2, duration_seconds: 600}
          - {source_row: 1, pickup_zone_id: 3, dropoff_zone_id: 1, fare_usd: 0, tip_usd: 5}
          - {source_row: 2, pickup_zone_id: 1, dropoff_zone_id: 3, fare_usd: 70}
          - {source_row: 3, pickup_zone_id: 2, dropoff_zone_id: 1}
          - {source_row: 4, pickup_zone_id: 3, dropoff_zone_id: 3}
      - input: ref('dim_zone_lists')
        format: sql
        rows: >-
          select ['Manhattan', 'Manhattan', 'Queens'] as boroughs,
          [false, false, true] as airports, [2, 0, 1] as congestion_sides
    expect:
      rows:
        - {source_row: 0, tip_pct: 20, speed_mph: 12, is_airport_trip: false, congestion_flow: within}
        - {source_row: 1, tip_pct: null, speed_mph: null, is_airport_trip: true, congestion_flow: into}
        - {source_row: 2, tip_pct: null, speed_mph: null, is_airport_trip: true, congestion_flow: out_of}
        - {source_row: 3, tip_pct: null, speed_mph: null, is_airport_trip: false, congestion_flow: other}
        - {source_row: 4, tip_pct: null, speed_mph: null, is_airport_trip: true, congestion_flow: away}
