models:
  - name: dim_station
    description: One row for each Citi Bike station id, from the rides and from the feed's list.
    columns:
      - &station {name: station_id, data_type: varchar, description: "The archive's id, which is the feed's short_name."}
      - &name {name: station_name, data_type: varchar, description: Its latest name. A ride keeps the name that it had.}
      - &north {name: latitude, data_type: double, description: Degrees north at its latest position.}
      - &east {name: longitude, data_type: double, description: Degrees east at its latest position.}
      - {name: zone_id, data_type: smallint, description: "Its taxi zone: 265 outside the city, NULL with no real ride."}
      - {name: capacity, data_type: integer, description: Its docking points if the feed's list has been given.}
      - {name: first_month, data_type: date, description: The first month with a real ride from or to it.}
      - {name: last_month, data_type: date, description: The last month with a real ride from or to it.}
      - &dock
        name: dock_id
        data_type: varchar
        description: The latest id of its dock. If another dock has since taken that id, it is followed by its last month.

  - name: dim_station_month
    description: One row for each station id in each month, with the dock that it then stood for.
    columns:
      - *station
      - {name: month, data_type: date, description: First day of the month of the source file.}
      - {name: station_name, data_type: varchar, description: Its usual name in that month.}
      - {name: zone_id, data_type: smallint, description: "Its taxi zone: 265 outside the city."}
      - {name: latitude, data_type: double, description: Degrees north in that month.}
      - {name: longitude, data_type: double, description: Degrees east in that month.}
      - *dock

  - name: sim_trips
    description: One row for each simulated bike ride. It is no part of fct_trip, and no metric reads it.
    columns:
      - &source
        name: source
        data_type: varchar
        description: observed if its dock and time come from the live feed, and modelled if nothing does.
      - {name: started_at, data_type: timestamp, description: When it began on New York's wall clock.}
      - {name: ended_at, data_type: timestamp, description: When it ended on New York's wall clock. Always modelled.}
      - {name: duration_seconds, data_type: integer, description: Elapsed time. Always modelled.}
      - &start {name: start_station_id, data_type: varchar, description: The station where it began.}
      - &end {name: end_station_id, data_type: varchar, description: The station where it ended.}
      - &rider {name: rider_type, data_type: varchar, description: member or casual. Always modelled.}
      - &calibrated
        name: is_calibrated
        data_type: boolean
        description: Whether the count of such rides was scaled to agree with real ones.

  - name: mart_bike_stations
    description: Real rides by month from each dock, under its latest id. Any other id has a row with no month.
    columns:
      - *station
      - *name
      - *north
      - *east
      - &month {name: month, data_type: date, description: First day of the month of the source file.}
      - &trips {name: trips, data_type: bigint, description: Real rides.}

  - name: mart_bike_routes
    description: Real rides by month on each route between docks that is among the 400 busiest of any month.
    columns:
      - *start
      - *end
      - *month
      - *trips
      - &seconds {name: duration_seconds, data_type: bigint, description: Seconds ridden.}
      - {name: duration_trips, data_type: bigint, description: Rides with a known duration.}

  - name: mart_bike_taxi_times
    description: >-
      Time by bike and by taxi or for-hire vehicle between two different zones, over the months of a
      year in which both made the trip, where each made it at least 10 times.
    columns:
      - {name: year, data_type: smallint, description: Calendar year of the source files.}
      - {name: pickup_zone, data_type: smallint, description: Id of the zone where the trips began.}
      - {name: dropoff_zone, data_type: smallint, description: Id of the zone where they ended.}
      - {name: bike_trips, data_type: bigint, description: Bike rides with a known duration.}
      - {name: bike_seconds, data_type: bigint, description: Their seconds.}
      - {name: taxi_trips, data_type: bigint, description: Taxi and for-hire trips with a known duration.}
      - {name: taxi_seconds, data_type: bigint, description: "Their seconds, without the wait."}

  - name: mart_sim_hours
    description: Simulated rides, which are not real ones, by day, hour and kind of rider.
    columns:
      - *source
      - *calibrated
      - {name: date, data_type: date, description: Day on which they began in New York.}
      - {name: hour, data_type: tinyint, description: Hour in which they began.}
      - *rider
      - &simulated {name: trips, data_type: bigint, description: Simulated rides.}
      - *seconds

  - name: mart_sim_routes
    description: Simulated rides, which are not real ones, on the 400 busiest routes and each station's busiest.
    columns:
      - *source
      - *start
      - *end
      - *simulated
      - *seconds
      - {name: start_station_trips, data_type: bigint, description: Simulated rides on all routes from its first station.}
