models:
  - name: stg_trips
    description: One row for each trip, with the lake's integers turned into dollars and miles.
    columns:
      - {name: service, description: "The kind of trip: yellow, green, fhv, fhvhv or citibike."}
      - {name: source_month, description: First day of the month of the source file.}
      - {name: source_row, description: "Position in the source file, from 0."}
      - {name: operator, description: "A taxi's meter vendor, or the company that dispatched the ride."}
      - {name: pickup_zone_id, description: "Taxi zone where the trip began: 264 if unknown, 265 if outside the city."}
      - {name: dropoff_zone_id, description: "Taxi zone where the trip ended: 264 if unknown, 265 if outside the city."}
      - {name: rate_code_id, description: The meter's rate. A code that the TLC does not define becomes 99.}
      - {name: pickup_at, description: When the trip began on New York's wall clock.}
      - {name: pickup_date, description: Day of the pickup in New York.}
      - {name: pickup_hour, description: Hour of the pickup on New York's wall clock.}
      - {name: dropoff_at, description: When the trip ended on New York's wall clock as the file gives it.}
      - {name: duration_seconds, description: "Elapsed time, corrected for clock changes. NULL if flagged."}
      - {name: wait_seconds, description: Elapsed time from request to pickup. NULL if flagged.}
      - {name: on_scene_seconds, description: Elapsed time from the driver's arrival to pickup.}
      - {name: distance_miles, description: Distance that the meter or app reported. NULL if flagged.}
      - {name: passenger_count, description: Passengers as the driver entered them. NULL if flagged.}
      - {name: pickup_longitude, description: Degrees east where the trip began in layouts with coordinates.}
      - {name: pickup_latitude, description: Degrees north where the trip began in layouts with coordinates.}
      - {name: dropoff_longitude, description: Degrees east where the trip ended in layouts with coordinates.}
      - {name: dropoff_latitude, description: Degrees north where the trip ended in layouts with coordinates.}
      - {name: payment_type, description: "card, cash, no_charge, dispute, unknown, flex, not_recorded or app."}
      - {name: fare_usd, description: "The fare before fees, tolls and tip. NULL if flagged."}
      - {name: tip_usd, description: "The recorded tip. NULL, never 0, where none could be recorded, as on cash trips."}
      - {name: total_usd, description: "What the rider paid: a taxi's own total, or the sum of an app's items. NULL if flagged."}
      - {name: tolls_usd, description: Bridge and tunnel tolls.}
      - {name: extra_usd, description: A taxi's rush-hour and overnight charges.}
      - {name: mta_tax_usd, description: The state tax on taxi trips.}
      - {name: improvement_surcharge_usd, description: The taxi surcharge that funds accessible vehicles.}
      - {name: ehail_fee_usd, description: A green taxi's e-hail fee. The TLC leaves it empty.}
      - {name: black_car_fund_usd, description: The charge on app trips for drivers' injury benefits.}
      - {name: sales_tax_usd, description: Sales tax on app trips.}
      - {name: congestion_surcharge_usd, description: The state's surcharge below 96th Street. NULL before 2019-02.}
      - {name: airport_fee_usd, description: The airport access fee. NULL before 2021-04 and for green taxis.}
      - {name: cbd_congestion_fee_usd, description: The Congestion Relief Zone fee. NULL before 2025-01.}
      - {name: driver_pay_usd, description: "What an app paid the driver, without tolls and tips."}
      - {name: trip_type, description: Whether a green taxi was hailed in the street or dispatched.}
      - {name: dispatching_base, description: Licence of the base that dispatched a for-hire trip.}
      - {name: originating_base, description: Licence of the base that received the request.}
      - {name: affiliated_base, description: Licence of the base that the vehicle belongs to.}
      - {name: request_source, description: Licence of the app that the request came through. From 2026-06.}
      - {name: shared_riders, description: "The SR_Flag of older for-hire files: set on a shared ride, and otherwise NULL."}
      - {name: is_store_and_forward, description: Whether the taxi held the record while it had no connection.}
      - {name: is_shared_request, description: Whether the rider agreed to share.}
      - {name: is_shared_match, description: Whether the ride was shared with another booking.}
      - {name: is_access_a_ride, description: Whether the MTA's paratransit service booked the trip.}
      - {name: is_wav_request, description: Whether the rider asked for a wheelchair-accessible vehicle.}
      - {name: is_wav_match, description: Whether the vehicle was wheelchair-accessible.}
      - {name: ride_id, description: "Citi Bike's id for a ride, in the newer layout."}
      - {name: start_station_id, description: "The dock where a bike ride began. It is text: 5379.10 is not 5379.1."}
      - {name: start_station_name, description: "That dock's name at the time."}
      - {name: end_station_id, description: "The dock where a bike ride ended. NULL if the bike was not docked."}
      - {name: end_station_name, description: "That dock's name at the time."}
      - {name: bike_type, description: "classic, electric, or docked as the first files of the newer layout say."}
      - {name: rider_type, description: "member or casual. The older layout calls them Subscriber and Customer."}
      - {name: bike_id, description: "The bike's number, in the older layout."}
      - {name: birth_year, description: "The year of birth that a bike's rider gave, in the older layout."}
      - {name: gender, description: "male or female as a bike's rider gave it, in the older layout."}

unit_tests:
  - name: integers_become_exact_dollars_and_miles
    model: stg_trips
    given:
      - input: source('lake', 'trips')
        rows:
          - {source_row: 0, fare_cents: 1005, tip_cents: null, distance_millimiles: 1234, rate_code: 2, trip_type: 1}
          - {source_row: 1, fare_cents: 0, tip_cents: 1, distance_millimiles: null, rate_code: 210, trip_type: 2}
          - {source_row: 2, rate_code: null, trip_type: 7}
    expect:
      rows:
        - {source_row: 0, fare_usd: 10.05, tip_usd: null, distance_miles: 1.234, rate_code_id: 2, trip_type: street_hail}
        - {source_row: 1, fare_usd: 0, tip_usd: 0.01, distance_miles: null, rate_code_id: 99, trip_type: dispatch}
        - {source_row: 2, fare_usd: null, tip_usd: null, distance_miles: null, rate_code_id: null, trip_type: null}
  - name: the_dropoff_is_the_pickup_plus_any_duration_and_the_lag
    model: stg_trips
    given:
      - input: source('lake', 'trips')
        rows:
          - {source_row: 0, pickup_at: "2024-03-10 01:50:00", duration_seconds: 1200, dropoff_lag_ms: 3600250}
          - {source_row: 1, pickup_at: "2024-03-10 01:50:00", duration_seconds: null, dropoff_lag_ms: -60000}
          - {source_row: 2, pickup_at: "2024-03-10 01:50:00", duration_seconds: 1200, dropoff_lag_ms: null}
    expect:
      rows:
        - {source_row: 0, dropoff_at: "2024-03-10 03:10:00.25"}
        - {source_row: 1, dropoff_at: "2024-03-10 01:49:00"}
        - {source_row: 2, dropoff_at: null}
