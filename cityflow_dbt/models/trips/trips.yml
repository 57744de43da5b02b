sources:
  - name: lake
    description: The Parquet files that ingest writes, one set for each service and month.
    tables:
      - name: trips
        description: Trips that passed the quarantine rules, with bad measurements withheld.
        config: {meta: {dagster: {asset_key: [trips]}}}
        columns: &lake_columns
          - &service {name: service, data_type: varchar, description: "The kind of trip: yellow, green, fhv, fhvhv or citibike."}
          - &source_month {name: source_month, data_type: date, description: First day of the month of the source file.}
          - &source_row {name: source_row, data_type: integer, description: "Position in the source file, from 0."}
          - &operator {name: operator, data_type: varchar, description: "A taxi's meter vendor, or the company that dispatched the ride."}
          - &pickup_zone_id {name: pickup_zone_id, data_type: smallint, description: "Taxi zone where the trip began: 264 if unknown, 265 if outside the city."}
          - &dropoff_zone_id {name: dropoff_zone_id, data_type: smallint, description: "Taxi zone where the trip ended: 264 if unknown, 265 if outside the city."}
          - &rate_code_id {name: rate_code_id, data_type: integer, description: The meter's rate. A code that the TLC does not define becomes 99.}
          - &pickup_at {name: pickup_at, data_type: timestamp, description: When the trip began on New York's wall clock.}
          - &pickup_date {name: pickup_date, data_type: date, description: Day of the pickup in New York.}
          - &pickup_hour {name: pickup_hour, data_type: tinyint, description: Hour of the pickup on New York's wall clock.}
          - &dropoff_at {name: dropoff_at, data_type: timestamp, description: When the trip ended on New York's wall clock as the file gives it.}
          - &duration_seconds {name: duration_seconds, data_type: integer, description: "Elapsed time, corrected for clock changes. NULL if flagged."}
          - &wait_seconds {name: wait_seconds, data_type: integer, description: Elapsed time from request to pickup. NULL if flagged.}
          - &on_scene_seconds {name: on_scene_seconds, data_type: integer, description: Elapsed time from the driver's arrival to pickup.}
          - &distance_miles {name: distance_miles, data_type: "decimal(14, 3)", description: Distance that the meter or app reported. NULL if flagged.}
          - &passenger_count {name: passenger_count, data_type: integer, description: Passengers as the driver entered them. NULL if flagged.}
          - &pickup_longitude {name: pickup_longitude, data_type: double, description: Degrees east where the trip began in layouts with coordinates.}
          - &pickup_latitude {name: pickup_latitude, data_type: double, description: Degrees north where the trip began in layouts with coordinates.}
          - &dropoff_longitude {name: dropoff_longitude, data_type: double, description: Degrees east where the trip ended in layouts with coordinates.}
          - &dropoff_latitude {name: dropoff_latitude, data_type: double, description: Degrees north where the trip ended in layouts with coordinates.}
          - &payment_type {name: payment_type, data_type: varchar, description: "card, cash, no_charge, dispute, unknown, flex, not_recorded or app."}
          - &fare_usd {name: fare_usd, data_type: "decimal(13, 2)", description: "The fare before fees, tolls and tip. NULL if flagged."}
          - &tip_usd {name: tip_usd, data_type: "decimal(13, 2)", description: "The recorded tip. NULL, never 0, where none could be recorded, as on cash trips."}
          - &total_usd {name: total_usd, data_type: "decimal(13, 2)", description: "What the rider paid: a taxi's own total, or the sum of an app's items. NULL if flagged."}
          - &tolls_usd {name: tolls_usd, data_type: "decimal(13, 2)", description: Bridge and tunnel tolls.}
          - &extra_usd {name: extra_usd, data_type: "decimal(13, 2)", description: A taxi's rush-hour and overnight charges.}
          - &mta_tax_usd {name: mta_tax_usd, data_type: "decimal(13, 2)", description: The state tax on taxi trips.}
          - &improvement_surcharge_usd {name: improvement_surcharge_usd, data_type: "decimal(13, 2)", description: The taxi surcharge that funds accessible vehicles.}
          - &ehail_fee_usd {name: ehail_fee_usd, data_type: "decimal(13, 2)", description: A green taxi's e-hail fee. The TLC leaves it empty.}
          - &black_car_fund_usd {name: black_car_fund_usd, data_type: "decimal(13, 2)", description: The charge on app trips for drivers' injury benefits.}
          - &sales_tax_usd {name: sales_tax_usd, data_type: "decimal(13, 2)", description: Sales tax on app trips.}
          - &congestion_surcharge_usd {name: congestion_surcharge_usd, data_type: "decimal(13, 2)", description: The state's surcharge below 96th Street. NULL before 2019-02.}
          - &airport_fee_usd {name: airport_fee_usd, data_type: "decimal(13, 2)", description: The airport access fee. NULL before 2021-04 and for green taxis.}
          - &cbd_congestion_fee_usd {name: cbd_congestion_fee_usd, data_type: "decimal(13, 2)", description: The Congestion Relief Zone fee. NULL before 2025-01.}
          - &driver_pay_usd {name: driver_pay_usd, data_type: "decimal(13, 2)", description: "What an app paid the driver, without tolls and tips."}
          - &trip_type {name: trip_type, data_type: varchar, description: Whether a green taxi was hailed in the street or dispatched.}
          - &dispatching_base {name: dispatching_base, data_type: varchar, description: Licence of the base that dispatched a for-hire trip.}
          - &originating_base {name: originating_base, data_type: varchar, description: Licence of the base that received the request.}
          - &affiliated_base {name: affiliated_base, data_type: varchar, description: Licence of the base that the vehicle belongs to.}
          - &request_source {name: request_source, data_type: varchar, description: Licence of the app that a taxi was asked for through. From 2026-06.}
          - &shared_riders {name: shared_riders, data_type: integer, description: "The SR_Flag of older for-hire files: set on a shared ride, and otherwise NULL."}
          - &is_store_and_forward {name: is_store_and_forward, data_type: boolean, description: Whether the taxi held the record while it had no connection.}
          - &is_shared_request {name: is_shared_request, data_type: boolean, description: Whether the rider agreed to share.}
          - &is_shared_match {name: is_shared_match, data_type: boolean, description: Whether the ride was shared with another booking.}
          - &is_access_a_ride {name: is_access_a_ride, data_type: boolean, description: Whether the MTA's paratransit service booked the trip.}
          - &is_wav_request {name: is_wav_request, data_type: boolean, description: Whether the rider asked for a wheelchair-accessible vehicle.}
          - &is_wav_match {name: is_wav_match, data_type: boolean, description: Whether the vehicle was wheelchair-accessible.}
          - &ride_id {name: ride_id, data_type: varchar, description: "Citi Bike's id for a ride, in the newer layout."}
          - &start_station_id {name: start_station_id, data_type: varchar, description: "The dock where a bike ride began. It is text: 5379.10 is not 5379.1."}
          - &start_station_name {name: start_station_name, data_type: varchar, description: "That dock's name at the time."}
          - &end_station_id {name: end_station_id, data_type: varchar, description: "The dock where a bike ride ended. NULL if the bike was not docked."}
          - &end_station_name {name: end_station_name, data_type: varchar, description: "That dock's name at the time."}
          - &bike_type {name: bike_type, data_type: varchar, description: "classic, electric, or docked as the first files of the newer layout say."}
          - &rider_type {name: rider_type, data_type: varchar, description: "member or casual. The older layout calls them Subscriber and Customer."}
          - &bike_id {name: bike_id, data_type: varchar, description: "The bike's number, in the older layout."}
          - &birth_year {name: birth_year, data_type: integer, description: "The year of birth that a bike's rider gave, in the older layout."}
          - &gender {name: gender, data_type: varchar, description: "male or female as a bike's rider gave it, in the older layout."}
          - &pickup_borough {name: pickup_borough, data_type: varchar, description: Borough of the pickup zone.}
          - &dropoff_borough {name: dropoff_borough, data_type: varchar, description: Borough of the dropoff zone.}
          - &is_airport_trip {name: is_airport_trip, data_type: boolean, description: "Whether either end is at JFK, LaGuardia or Newark."}
          - &congestion_flow {name: congestion_flow, data_type: varchar, description: "within, into, out_of or away from the Congestion Relief Zone; other if an end straddles its edge or is not on the map."}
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

models:
  - name: stg_trips
    description: One row for each trip, as the lake holds it.
    columns: *lake_columns

  - name: fct_trip
    description: One row for each trip of every service. It is a view of the lake, so a trip is stored once.
    columns: [
      *service, *source_month, *source_row, *operator, *pickup_zone_id, *dropoff_zone_id, *rate_code_id, *pickup_at,
      *pickup_date, *pickup_hour, *dropoff_at, *duration_seconds, *wait_seconds, *on_scene_seconds, *distance_miles,
      *passenger_count, *pickup_longitude, *pickup_latitude, *dropoff_longitude, *dropoff_latitude, *payment_type,
      *fare_usd, *tip_usd, *total_usd, *tolls_usd, *extra_usd, *mta_tax_usd, *improvement_surcharge_usd,
      *ehail_fee_usd, *black_car_fund_usd, *sales_tax_usd, *congestion_surcharge_usd, *airport_fee_usd,
      *cbd_congestion_fee_usd, *driver_pay_usd, *trip_type, *dispatching_base, *originating_base, *affiliated_base,
      *request_source, *shared_riders, *is_store_and_forward, *is_shared_request, *is_shared_match,
      *is_access_a_ride, *is_wav_request, *is_wav_match, *ride_id, *start_station_id, *start_station_name,
      *end_station_id, *end_station_name, *bike_type, *rider_type, *bike_id, *birth_year, *gender, *pickup_borough,
      *dropoff_borough, *is_airport_trip, *congestion_flow,
      {name: tip_pct, data_type: double, description: "The tip as a percentage of the fare, such as 20. NULL with no recorded tip or no fare."},
      {name: speed_mph, data_type: double, description: Distance over duration where both are known.},
    ]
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
  - name: a_trip_gets_its_ratios
    model: fct_trip
    given:
      - input: ref('stg_trips')
        rows:
          - {source_row: 0, fare_usd: 10, tip_usd: 2, distance_miles: 2, duration_seconds: 600}
          - {source_row: 1, fare_usd: 0, tip_usd: 5}
          - {source_row: 2, fare_usd: 70}
    expect:
      rows:
        - {source_row: 0, tip_pct: 20, speed_mph: 12}
        - {source_row: 1, tip_pct: null, speed_mph: null}
        - {source_row: 2, tip_pct: null, speed_mph: null}
