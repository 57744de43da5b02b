# Every number that cityflow reports is defined here, once. The rollups, the published files, the
# CLI, the dashboard and docs/metrics.md are all derived from this file.

# What trips can be grouped and filtered by. `sql` reads fct_trip, or the dimensions named by `of`.
# `type` is for the documentation. `bins` gives each bin's width from a lower edge on; a bin
# is known by its own lower edge.
# A dimension, component or table with `services` is of those alone, and costs the others nothing.
dimensions:
  service: {sql: service, type: varchar, description: "Kind of trip: yellow, green, fhv, fhvhv or citibike."}
  operator: {sql: operator, type: varchar, description: "The meter vendor of a taxi, or the company that dispatched a ride."}
  payment_type: {sql: payment_type, type: varchar, description: How the rider paid.}
  rate_code: {sql: rate_code_id, type: integer, description: "The rate that a taxi's meter was set to, as in dim_ratecode."}
  month: {sql: source_month, type: date, description: First day of the month of the source file.}
  year: {of: month, sql: year(month)::smallint, type: smallint, description: Calendar year of the source file.}
  quarter: {of: month, sql: "year(month) || '-Q' || quarter(month)", type: varchar, description: "Calendar quarter of the source file, such as 2024-Q1."}
  date: {sql: pickup_date, type: date, description: Day of the pickup in New York.}
  week: {of: date, sql: "date_trunc('week', date)::date", type: date, description: The Monday that begins the pickup's week.}
  holiday:
    of: date
    sql: coalesce((select holiday_name from dim_date where date_day = date), 'none')
    type: varchar
    description: The federal holiday on the day of the pickup, or none.
  weekday:
    of: date
    sql: dayname(date)
    values: [Monday, Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday]
    type: varchar
    description: Day of the week of the pickup.
  day_type:
    of: date
    sql: case when isodow(date) > 5 then 'weekend' else 'weekday' end
    values: [weekday, weekend]
    type: varchar
    description: Whether the pickup was on a Saturday or Sunday.
  hour: {sql: pickup_hour, type: tinyint, description: "Hour of the pickup on New York's clock, from 0 to 23."}
  day_part:
    of: hour
    sql: (select dim_hour.day_part from dim_hour where hour_of_day = hour)
    values: [overnight, morning_peak, midday, evening_peak, night]
    type: varchar
    description: "Part of the day: overnight from 0:00, morning_peak from 6:00, midday from 10:00, evening_peak from 16:00 and night from 20:00."
  pickup_zone: {sql: pickup_zone_id, type: smallint, description: Id of the taxi zone where the trip began.}
  dropoff_zone: {sql: dropoff_zone_id, type: smallint, description: Id of the taxi zone where the trip ended.}
  airport:
    of: [pickup_zone, dropoff_zone]
    sql: >-
      coalesce(
      case pickup_zone when 132 then 'JFK' when 138 then 'LaGuardia' when 1 then 'Newark' end,
      case dropoff_zone when 132 then 'JFK' when 138 then 'LaGuardia' when 1 then 'Newark' end, 'none')
    values: [JFK, LaGuardia, Newark, none]
    type: varchar
    description: The airport where the trip began, or else where it ended, or none.
  dropoff_airport:
    of: dropoff_zone
    sql: case dropoff_zone when 132 then 'JFK' when 138 then 'LaGuardia' when 1 then 'Newark' else 'none' end
    values: [JFK, LaGuardia, Newark, none]
    type: varchar
    description: The airport where the trip ended, or none.
  borough: {sql: pickup_borough, type: varchar, description: Borough where the trip began.}
  dropoff_borough: {sql: dropoff_borough, type: varchar, description: Borough where the trip ended.}
  congestion_flow:
    sql: congestion_flow
    values: [within, into, out_of, away, other]
    type: varchar
    description: How the trip's ends relate to the Congestion Relief Zone.
  wav_request: {sql: is_wav_request, type: boolean, description: Whether the rider asked for a wheelchair-accessible vehicle.}
  request_source: {sql: request_source, type: varchar, description: "The app that a taxi was asked for through, from 2026-06: HV0003 is Uber, HV0005 Lyft, EH0004 Curb and EH0010 Arro."}
  rider_type: {sql: rider_type, values: [member, casual], services: [citibike], type: varchar, description: Whether a bike's rider is a member.}
  bike_type: {sql: bike_type, values: [classic, electric, docked], services: [citibike], type: varchar, description: Kind of bike.}
  start_station: {sql: start_station_id, services: [citibike], type: varchar, description: Latest id of the dock where a bike ride began.}
  start_station_name: {sql: start_station_name, services: [citibike], type: varchar, description: Name of the station where a bike ride began.}
  end_station: {sql: end_station_id, services: [citibike], type: varchar, description: Latest id of the dock where a bike ride ended.}
  end_station_name: {sql: end_station_name, services: [citibike], type: varchar, description: Name of the station where a bike ride ended.}
  duration_bin: {sql: duration_seconds, bins: {0: 60, 3600: 300}, type: integer, description: Trip duration in seconds.}
  wait_bin: {sql: wait_seconds, bins: {0: 30, 1200: 300}, type: integer, description: Wait for the pickup in seconds.}
  distance_bin: {sql: distance_miles, bins: {0: 0.5, 30: 2.5}, type: float, description: Trip distance in miles.}
  fare_bin: {sql: fare_usd, bins: {0: 2.5, 150: 10}, type: float, description: Fare in dollars.}
  to_airport_duration_bin: {sql: "(case when dropoff_zone_id in (1, 132, 138) then duration_seconds end)", bins: {0: 240}, type: integer, description: Duration in seconds of a trip to an airport.}
  to_airport_total_bin: {sql: "(case when dropoff_zone_id in (1, 132, 138) then total_usd end)", bins: {0: 5.0}, type: float, description: Total in dollars of a trip to an airport.}

# Quantities that add up across any grouping. Each is one of:
#   count: an expression whose non-NULL values are counted
#   sum:   an expression to add up, exact to `decimals` places
#   of:    another component, for the trips with one of `payment_types`
# `where` narrows a count or a sum. A ratio's two sides use the same trips, so both narrow alike.
components:
  trips: {count: "*", description: Trips.}
  revenue_usd: {sum: total_usd, decimals: 2, description: "What riders paid, with fees and recorded tips."}
  revenue_trips: {count: total_usd, description: Trips with a known total.}
  farebox_usd: {sum: "total_usd - coalesce(tip_usd, 0)", decimals: 2, description: Totals less recorded tips.}
  fare_usd: {sum: fare_usd, decimals: 2, description: "Fares, before fees, tolls and tips."}
  fare_trips: {count: fare_usd, description: Trips with a known fare.}
  distance_miles: {sum: distance_miles, decimals: 3, description: Miles travelled.}
  distance_trips: {count: distance_miles, description: Trips with a known distance.}
  duration_seconds: {sum: duration_seconds, decimals: 0, description: Seconds travelled.}
  duration_trips: {count: duration_seconds, description: Trips with a known duration.}
  timed_miles: {sum: distance_miles, where: duration_seconds is not null, decimals: 3, description: Miles of trips with a known duration.}
  timed_seconds: {sum: duration_seconds, where: distance_miles is not null, decimals: 0, description: Seconds of trips with a known distance.}
  timed_trips: {count: distance_miles, where: duration_seconds is not null, description: Trips with a known distance and duration.}
  priced_trips: {count: distance_miles, where: total_usd is not null, description: Trips with a known distance and total.}
  priced_miles: {sum: distance_miles, where: total_usd is not null, decimals: 3, description: Miles of trips with a known total.}
  priced_revenue_usd: {sum: total_usd, where: distance_miles is not null, decimals: 2, description: Totals of trips with a known distance.}
  tip_usd: {sum: tip_usd, where: fare_usd is not null, decimals: 2, description: Recorded tips of trips with a known fare.}
  tip_fare_usd: {sum: fare_usd, where: tip_usd is not null, decimals: 2, description: Fares of trips that could record a tip.}
  tip_trips: {count: tip_usd, description: Trips that could record a tip.}
  tipped_trips: {count: "*", where: tip_usd > 0, description: Trips with a recorded tip above zero.}
  # A trip with rate code 99 is paid for by a programme, so no rider chose whether to tip.
  rider_tip_usd: {sum: tip_usd, where: rate_code_id is distinct from 99 and fare_usd is not null, decimals: 2, description: "As tip_usd, less the centrally paid trips."}
  rider_tip_fare_usd: {sum: fare_usd, where: rate_code_id is distinct from 99 and tip_usd is not null, decimals: 2, description: "As tip_fare_usd, less the centrally paid trips."}
  rider_tip_trips: {count: tip_usd, where: rate_code_id is distinct from 99, description: "As tip_trips, less the centrally paid trips."}
  rider_tipped_trips: {count: "*", where: rate_code_id is distinct from 99 and tip_usd > 0, description: "As tipped_trips, less the centrally paid trips."}
  airport_trips: {count: "*", where: is_airport_trip, description: "Trips to or from JFK, LaGuardia or Newark."}
  unknown_zone_trips: {count: "*", where: pickup_zone_id = 264 or dropoff_zone_id = 264, description: Trips with an end in no known zone.}
  outside_city_trips: {count: "*", where: pickup_zone_id = 265 or dropoff_zone_id = 265, description: Trips with an end outside the city.}
  flat_rate_trips: {count: "*", where: "rate_code_id in (2, 3)", description: Taxi trips at the JFK or Newark rate.}
  rated_trips: {count: "*", where: rate_code_id <> 99, description: Taxi trips with a known rate code.}
  congestion_usd: {sum: congestion_surcharge_usd, decimals: 2, description: The state's congestion surcharge where it is itemised.}
  congestion_trips: {count: congestion_surcharge_usd, description: Trips that itemise the congestion surcharge.}
  cbd_fee_usd: {sum: cbd_congestion_fee_usd, decimals: 2, description: The Congestion Relief Zone fee where it is itemised.}
  cbd_fee_trips: {count: cbd_congestion_fee_usd, description: Trips that itemise the Congestion Relief Zone fee.}
  passengers: {sum: passenger_count, decimals: 0, description: Passengers as the driver entered them.}
  passenger_trips: {count: passenger_count, description: Trips with a known passenger count.}
  timed_pay_usd: {sum: driver_pay_usd, where: duration_seconds is not null, decimals: 2, description: Driver pay of trips with a known duration.}
  paid_seconds: {sum: duration_seconds, where: driver_pay_usd is not null, decimals: 0, description: Seconds of trips with a known driver pay.}
  timed_pay_trips: {count: driver_pay_usd, where: duration_seconds is not null, description: Trips with a known driver pay and duration.}
  paid_fare_trips: {count: driver_pay_usd, where: fare_usd is not null, description: Trips with a known driver pay and fare.}
  platform_usd: {sum: fare_usd - driver_pay_usd, decimals: 2, description: Fares less driver pay.}
  paid_fare_usd: {sum: fare_usd, where: driver_pay_usd is not null, decimals: 2, description: Fares of trips with a known driver pay.}
  wait_seconds: {sum: wait_seconds, decimals: 0, description: Seconds from request to pickup.}
  wait_trips: {count: wait_seconds, description: Trips with a known wait.}
  wav_request_trips: {count: "*", where: is_wav_request, description: Trips requested as wheelchair-accessible.}
  wav_known_trips: {count: is_wav_request, description: Trips that say whether they were so requested.}
  shared_trips: {count: "*", where: is_shared_match, description: Trips shared with another booking.}
  shared_known_trips: {count: is_shared_match, description: Trips that say whether they were shared.}

  member_trips: {count: "*", where: rider_type = 'member', services: [citibike], description: Bike rides by members.}
  rider_known_trips: {count: rider_type, services: [citibike], description: Bike rides that say whether the rider is a member.}
  electric_trips: {count: "*", where: bike_type = 'electric', services: [citibike], description: Rides on electric bikes.}
  bike_known_trips: {count: "*", where: bike_type <> 'docked', services: [citibike], description: Rides that say whether the bike was electric.}
  start_latitude_sum: {sum: "try_cast(pickup_latitude as decimal(9, 6))", where: pickup_zone_id <> 264, decimals: 6, services: [citibike], description: "Degrees north where rides began, summed to give a station's mean."}
  start_longitude_sum: {sum: "try_cast(pickup_longitude as decimal(9, 6))", where: pickup_zone_id <> 264, decimals: 6, services: [citibike], description: "Degrees east where rides began, summed to give a station's mean."}
  end_latitude_sum: {sum: "try_cast(dropoff_latitude as decimal(9, 6))", where: dropoff_zone_id <> 264, decimals: 6, services: [citibike], description: "Degrees north where rides ended, summed to give a station's mean."}
  end_longitude_sum: {sum: "try_cast(dropoff_longitude as decimal(9, 6))", where: dropoff_zone_id <> 264, decimals: 6, services: [citibike], description: "Degrees east where rides ended, summed to give a station's mean."}

  card_trips: {of: trips, payment_types: [card], description: Trips paid by card.}
  known_payment_trips: {of: trips, payment_types: [card, cash, no_charge, dispute], description: Taxi trips that say how they were settled.}
  cash_fare_usd: {of: fare_usd, payment_types: [cash], description: Fares paid in cash.}
  card_tip_usd: {of: rider_tip_usd, payment_types: [card], description: Tips on riders' card trips.}
  card_tip_fare_usd: {of: rider_tip_fare_usd, payment_types: [card], description: Fares of riders' card trips with a known tip.}
  card_tip_trips: {of: rider_tip_trips, payment_types: [card], description: Riders' card trips with a known tip.}
  card_tipped_trips: {of: rider_tipped_trips, payment_types: [card], description: Riders' card trips with a tip above zero.}
  cash_fare_trips: {of: fare_trips, payment_types: [cash], description: Cash trips with a known fare.}
  flex_tip_trips: {of: tip_trips, payment_types: [flex], description: Flex Fare trips with a known tip.}
  flex_tip_usd: {of: tip_usd, payment_types: [flex], description: Tips on Flex Fare trips.}
  flex_tip_fare_usd: {of: tip_fare_usd, payment_types: [flex], description: Fares of Flex Fare trips with a known tip.}
  app_tip_usd: {of: tip_usd, payment_types: [app], description: Tips on app trips.}
  app_tip_fare_usd: {of: tip_fare_usd, payment_types: [app], description: Fares of app trips with a known tip.}
  app_tip_trips: {of: tip_trips, payment_types: [app], description: App trips with a known tip.}
  app_tipped_trips: {of: tipped_trips, payment_types: [app], description: App trips with a tip above zero.}

# A formula is a total, one total over another (split by " / "), a total over `days` loaded, or
# quantile(a binned dimension, q) with an optional divisor. `coverage` counts the trips that it uses,
# where all should have had a value. Otherwise `sample` does, for the dashboard to leave out a figure of too few.
# `interval` is wilson for a share of trips, blocks for any other ratio, or none.
metrics:
  trips:
    label: Trips
    description: Trips that passed the quarantine rules.
    formula: trips
    unit: trips
    interval: none
  trips_per_day:
    label: Trips per day
    description: Trips over the days loaded. Across services, it is the sum of each one's own rate.
    formula: trips / days
    unit: trips per day
    interval: blocks
  revenue:
    label: Revenue
    description: What riders paid in all, with fees, tolls and recorded tips.
    formula: revenue_usd
    coverage: revenue_trips
    unit: usd
    interval: none
  farebox:
    label: Farebox
    description: Revenue less recorded tips.
    formula: farebox_usd
    coverage: revenue_trips
    unit: usd
    interval: none
  fare_revenue:
    label: Fare revenue
    description: Fares alone, before fees, tolls and tips.
    formula: fare_usd
    coverage: fare_trips
    unit: usd
    interval: none
  congestion_revenue:
    label: Congestion surcharge
    description: The state's congestion surcharge, from 2019-02. Flex Fare totals hide theirs.
    formula: congestion_usd
    coverage: congestion_trips
    unit: usd
    interval: none
  cbd_fee_revenue:
    label: Congestion pricing fees
    description: The per-trip fee for the Congestion Relief Zone, from 2025-01-05, where itemised.
    formula: cbd_fee_usd
    coverage: cbd_fee_trips
    unit: usd
    interval: none
  mean_fare:
    label: Mean fare
    description: The fare of an average trip, before fees, tolls and tips.
    formula: fare_usd / fare_trips
    coverage: fare_trips
    unit: usd
    interval: blocks
  mean_total:
    label: Mean total
    description: What the rider of an average trip paid, with fees, tolls and recorded tips.
    formula: revenue_usd / revenue_trips
    coverage: revenue_trips
    unit: usd
    interval: blocks
  mean_distance_mi:
    label: Mean distance
    description: The length of an average trip.
    formula: distance_miles / distance_trips
    coverage: distance_trips
    unit: miles
    interval: blocks
  mean_duration_min:
    label: Mean duration
    description: Minutes from pickup to dropoff on an average trip.
    formula: duration_seconds / (duration_trips * 60)
    coverage: duration_trips
    unit: minutes
    interval: blocks
  mean_speed_mph:
    label: Mean speed
    description: All miles over all hours, of trips where both are known.
    formula: (timed_miles * 3600) / timed_seconds
    sample: timed_trips
    unit: mph
    interval: blocks
  revenue_per_mile:
    label: Revenue per mile
    description: Totals over miles, of trips where both are known.
    formula: priced_revenue_usd / priced_miles
    sample: priced_trips
    unit: usd per mile
    interval: blocks
  mean_passengers:
    label: Mean passengers
    description: Passengers on an average taxi trip, as the driver entered them.
    formula: passengers / passenger_trips
    coverage: passenger_trips
    unit: passengers
    interval: blocks
  tip_rate:
    label: Card tip rate
    description: Tips over fares on taxi trips paid by card, less the centrally paid ones of rate code 99.
    formula: card_tip_usd / card_tip_fare_usd
    sample: card_tip_trips
    unit: share
    interval: blocks
  tipped_share:
    label: Card trips tipped
    description: The share of card trips with any tip, less the centrally paid ones of rate code 99.
    formula: card_tipped_trips / card_tip_trips
    unit: share
    interval: wilson
  naive_tip_rate:
    label: Naive tip rate
    description: Card tips over card and cash fares. It counts cash tips as zero, to show that error.
    formula: card_tip_usd / (card_tip_fare_usd + cash_fare_usd)
    sample: card_tip_trips + cash_fare_trips
    unit: share
    interval: blocks
  flex_tip_rate:
    label: Flex Fare tip rate
    description: Tips over fares on taxi trips with an upfront Flex Fare.
    formula: flex_tip_usd / flex_tip_fare_usd
    sample: flex_tip_trips
    unit: share
    interval: blocks
  app_tip_rate:
    label: App tip rate
    description: In-app tips over fares on high-volume for-hire trips.
    formula: app_tip_usd / app_tip_fare_usd
    sample: app_tip_trips
    unit: share
    interval: blocks
  app_tipped_share:
    label: App trips tipped
    description: The share of high-volume for-hire trips with any in-app tip.
    formula: app_tipped_trips / app_tip_trips
    unit: share
    interval: wilson
  airport_share:
    label: Airport trips
    description: The share of trips known to begin or end at JFK, LaGuardia or Newark.
    formula: airport_trips / trips
    unit: share
    interval: wilson
  unknown_zone_share:
    label: Unknown zone
    description: The share of trips with an end in no known zone (264).
    formula: unknown_zone_trips / trips
    unit: share
    interval: wilson
  outside_city_share:
    label: Outside the city
    description: The share of trips with an end outside the city (zone 265).
    formula: outside_city_trips / trips
    unit: share
    interval: wilson
  card_share:
    label: Paid by card
    description: Card trips among taxi trips with a known payment (card, cash, no charge or dispute).
    formula: card_trips / known_payment_trips
    coverage: known_payment_trips
    unit: share
    interval: wilson
  flat_rate_share:
    label: Airport-rate trips
    description: Trips at the JFK or Newark rate among taxi trips with a known rate code.
    formula: flat_rate_trips / rated_trips
    coverage: rated_trips
    unit: share
    interval: wilson
  driver_pay_per_trip_hour:
    label: Driver pay per trip hour
    description: Pay over hours with a rider aboard, before tips and costs. Time between trips is not counted.
    formula: (timed_pay_usd * 3600) / paid_seconds
    sample: timed_pay_trips
    unit: usd per hour
    interval: blocks
  platform_take_rate:
    label: Platform take rate
    description: The share of the base fare that is not driver pay.
    formula: platform_usd / paid_fare_usd
    sample: paid_fare_trips
    unit: share
    interval: blocks
  mean_wait_min:
    label: Mean wait
    description: Minutes from request to pickup on an average app trip.
    formula: wait_seconds / (wait_trips * 60)
    coverage: wait_trips
    unit: minutes
    interval: blocks
  wav_request_share:
    label: Wheelchair requests
    description: The share of app trips requested as wheelchair-accessible.
    formula: wav_request_trips / wav_known_trips
    coverage: wav_known_trips
    unit: share
    interval: wilson
  shared_share:
    label: Shared rides
    description: The share of app trips that were matched with another booking.
    formula: shared_trips / shared_known_trips
    coverage: shared_known_trips
    unit: share
    interval: wilson
  member_share:
    label: Rides by members
    description: The share of bike rides taken by members, as against casual riders.
    formula: member_trips / rider_known_trips
    coverage: rider_known_trips
    unit: share
    interval: wilson
  electric_share:
    label: Electric rides
    description: The share of bike rides on electric bikes. Early files do not say.
    formula: electric_trips / bike_known_trips
    coverage: bike_known_trips
    unit: share
    interval: wilson
  median_fare:
    label: Median fare
    description: Half of fares are lower than this. It is interpolated within its bin.
    formula: quantile(fare_bin, 0.5)
    unit: usd
    interval: none
  p90_fare:
    label: 90th percentile fare
    description: Nine in ten fares are lower than this. It is interpolated within its bin.
    formula: quantile(fare_bin, 0.9)
    unit: usd
    interval: none
  median_distance_mi:
    label: Median distance
    description: Half of trips are shorter than this. It is interpolated within its bin.
    formula: quantile(distance_bin, 0.5)
    unit: miles
    interval: none
  p90_distance_mi:
    label: 90th percentile distance
    description: Nine in ten trips are shorter than this. It is interpolated within its bin.
    formula: quantile(distance_bin, 0.9)
    unit: miles
    interval: none
  median_duration_min:
    label: Median duration
    description: Half of trips are shorter than this. It is interpolated within its bin.
    formula: quantile(duration_bin, 0.5) / 60
    unit: minutes
    interval: none
  p90_duration_min:
    label: 90th percentile duration
    description: Nine in ten trips are shorter than this. It is interpolated within its bin.
    formula: quantile(duration_bin, 0.9) / 60
    unit: minutes
    interval: none
  median_to_airport_min:
    label: Median time to an airport
    description: Half of trips to an airport are shorter than this. It is interpolated within its bin.
    formula: quantile(to_airport_duration_bin, 0.5) / 60
    unit: minutes
    interval: none
  p90_to_airport_min:
    label: 90th percentile time to an airport
    description: Nine in ten trips to an airport are shorter than this. It is interpolated within its bin.
    formula: quantile(to_airport_duration_bin, 0.9) / 60
    unit: minutes
    interval: none
  median_to_airport_total:
    label: Median total to an airport
    description: Half of trips to an airport cost less than this. It is interpolated within its bin.
    formula: quantile(to_airport_total_bin, 0.5)
    unit: usd
    interval: none
  p90_to_airport_total:
    label: 90th percentile total to an airport
    description: Nine in ten trips to an airport cost less than this. It is interpolated within its bin.
    formula: quantile(to_airport_total_bin, 0.9)
    unit: usd
    interval: none
  median_wait_min:
    label: Median wait
    description: Half of riders wait less than this. It is interpolated within its bin.
    formula: quantile(wait_bin, 0.5) / 60
    unit: minutes
    interval: none
  p90_wait_min:
    label: 90th percentile wait
    description: Nine in ten riders wait less than this. It is interpolated within its bin.
    formula: quantile(wait_bin, 0.9) / 60
    unit: minutes
    interval: none

# Built for each service-month by the dbt model of the same name, and stored in the lake. Every
# rollup is also by service and month. A question goes to the first that covers it, so the small
# ones come first. Without `components`, a table holds all that its source has.
rollups:
  rollup_day:
    from: rollup_zone_day
    by: [operator, payment_type, date, borough]
    description: Every component by day and pickup borough.
  rollup_zone:
    from: rollup_zone_day
    by: [operator, payment_type, day_type, borough, pickup_zone]
    description: Every component by month and pickup zone.
  rollup_hour:
    from: fct_trip
    by: [operator, payment_type, date, hour, borough, congestion_flow]
    description: Every component by day, hour and pickup borough.
  rollup_zone_hour:
    from: fct_trip
    by: [operator, weekday, day_type, borough, pickup_zone, hour]
    components: [trips]
    description: Trips by month, weekday, hour and pickup zone.
  rollup_zone_day:
    from: fct_trip
    by: [operator, payment_type, rate_code, date, borough, pickup_zone]
    description: Every component by day, pickup zone and rate code.
  rollup_flow:
    from: fct_trip
    by: [operator, borough, pickup_zone, dropoff_borough, dropoff_zone]
    components: [trips, revenue_usd, revenue_trips, duration_seconds, duration_trips, distance_miles, distance_trips]
    description: Trips, cost, time and distance by month between each pair of zones.
  rollup_duration:
    from: fct_trip
    by: [operator, weekday, day_type, hour, duration_bin]
    components: [trips]
    description: A histogram of trip durations by month, weekday and hour.
  rollup_wait:
    from: fct_trip
    by: [operator, borough, wav_request, wait_bin]
    components: [trips, wait_seconds, wait_trips]
    description: A histogram of waits by month and pickup borough, with wheelchair requests apart.
  rollup_wait_hour:
    from: fct_trip
    by: [operator, weekday, day_type, hour, wait_bin]
    components: [trips]
    description: A histogram of waits by month, weekday and hour.
  rollup_fare_distance:
    from: fct_trip
    by: [operator, distance_bin, fare_bin]
    components: [trips]
    description: A histogram of fare against distance by month.
  rollup_to_airport:
    from: fct_trip
    by: [operator, pickup_zone, hour, dropoff_airport, to_airport_duration_bin, to_airport_total_bin]
    components: [trips]
    description: A histogram of the time and cost of trips to the airports, by month, hour and pickup zone.
  rollup_bike_rider:
    from: fct_trip
    services: [citibike]
    by: [operator, date, hour, rider_type, bike_type]
    components: [trips, duration_seconds, duration_trips, member_trips, rider_known_trips, electric_trips, bike_known_trips]
    description: Bike rides by day, hour, and kind of rider and bike.
  rollup_bike_start:
    from: fct_trip
    services: [citibike]
    by: [pickup_zone, start_station, start_station_name]
    components: [trips, start_latitude_sum, start_longitude_sum]
    description: Bike rides by month from each station.
  rollup_bike_end:
    from: fct_trip
    services: [citibike]
    by: [dropoff_zone, end_station, end_station_name]
    components: [trips, end_latitude_sum, end_longitude_sum]
    description: Bike rides by month to each station.
  rollup_bike_route:
    from: fct_trip
    services: [citibike]
    by: [start_station, end_station]
    components: [trips, duration_seconds, duration_trips]
    description: Bike rides and their time by month between each pair of stations.

# The Parquet files of the static site, each summed from one rollup and sorted by its `by`. The page
# fetches only the columns that a chart needs. A table that starts with `year` has a file for each
# year, which is written again only when that year changes. If a zone comes next, the page
# fetches one zone's rows at a time.
published:
  daily:
    from: rollup_day
    by: [service, operator, borough, month, date]
    description: Every component by day and pickup borough.
  zones:
    from: rollup_zone
    by: [year, service, operator, day_type, borough, pickup_zone, month]
    description: Every component by month and pickup zone.
  hourly:
    from: rollup_hour
    by: [year, service, operator, borough, day_type, weekday, month, hour]
    components: [trips]
    description: Trips by month, weekday, hour and pickup borough.
  hourly_money:
    from: rollup_hour
    by: [year, service, operator, day_type, month, hour]
    components: [trips, revenue_usd, revenue_trips, card_tip_usd, card_tip_fare_usd, flex_tip_usd, flex_tip_fare_usd, app_tip_usd, app_tip_fare_usd]
    description: What riders paid and tipped, by month and hour.
  borough_flows:
    from: rollup_flow
    by: [year, service, operator, borough, dropoff_borough, month]
    components: [trips]
    description: Trips by month between each pair of boroughs.
  flows:
    from: rollup_flow
    by: [year, service, operator, borough, pickup_zone, dropoff_zone]
    components: [trips]
    description: Trips by year between each pair of zones.
  routes:
    from: rollup_flow
    by: [year, pickup_zone, service, operator, dropoff_zone]
    components: [trips, revenue_usd, revenue_trips, duration_seconds, duration_trips]
    description: Trips, cost and time by year between each pair of zones.
  durations:
    from: rollup_duration
    by: [year, service, operator, day_type, hour, duration_bin]
    description: A histogram of trip durations by year and hour.
  fares:
    from: rollup_fare_distance
    by: [year, service, operator, distance_bin, fare_bin]
    description: A histogram of fare against distance by year.
  waits:
    from: rollup_wait
    by: [service, operator, borough, wav_request, month, wait_bin]
    description: A histogram of waits by month and pickup borough.
  zone_days:
    from: rollup_zone_day
    by: [year, pickup_zone, service, operator, borough, month, date]
    components: [trips]
    description: Trips by day from each zone.
  zone_hours:
    from: rollup_zone_hour
    by: [year, pickup_zone, service, operator, borough, day_type, weekday, hour]
    description: Trips by year, weekday and hour from each zone.
  arrivals:
    from: rollup_flow
    by: [year, dropoff_zone, service, operator, pickup_zone]
    components: [trips]
    description: Trips by year to each zone, from each other.
  airport_times:
    from: rollup_to_airport
    by: [year, pickup_zone, service, operator, dropoff_airport, hour, to_airport_duration_bin]
    description: A histogram of the time from each zone to the airports, by year and hour.
  airport_totals:
    from: rollup_to_airport
    by: [year, pickup_zone, service, operator, dropoff_airport, hour, to_airport_total_bin]
    description: A histogram of the cost from each zone to the airports, by year and hour.
  bike_riders:
    from: rollup_bike_rider
    by: [service, operator, rider_type, day_type, month, hour]
    description: Bike rides by month, hour and kind of rider.
