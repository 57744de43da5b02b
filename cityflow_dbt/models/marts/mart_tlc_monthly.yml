models:
  - name: mart_tlc_monthly
    description: One row for each licence class and month of the TLC's monthly report, with all its figures. Empty without a report.
    columns:
      - {name: license_class, data_type: varchar, description: "The TLC's name for the class, such as Yellow or FHV - Livery."}
      - {name: month, data_type: date, description: "First day of the month."}
      - {name: service, data_type: varchar, description: "Our service for that class: yellow, green, fhvhv or NULL."}
      - {name: trips_per_day, data_type: bigint, description: "Trips on an average day."}
      - {name: farebox_per_day_usd, data_type: double, description: "Taxis' revenue less card tips on an average day."}
      - {name: drivers, data_type: bigint, description: "Drivers who made a trip that month."}
      - {name: vehicles, data_type: bigint, description: "Vehicles that made a trip that month."}
      - {name: vehicles_per_day, data_type: bigint, description: "Vehicles that made a trip on an average day."}
      - {name: days_per_vehicle, data_type: double, description: "Days that an average vehicle was on the road."}
      - {name: days_per_driver, data_type: double, description: "Days that an average driver was on the road."}
      - {name: card_share, data_type: double, description: "The share of taxi trips paid by card."}
      - {name: shared_trips_per_day, data_type: bigint, description: "Shared for-hire trips on an average day."}
      - {name: hours_per_vehicle_day, data_type: double, description: "Hours that a vehicle worked on a day on the road."}
      - {name: hours_per_driver_day, data_type: double, description: "Hours that a driver worked on a day on the road."}
      - {name: minutes_per_trip, data_type: double, description: "Minutes of an average trip."}
      - {name: trips_per_vehicle_day, data_type: double, description: "trips_per_day over vehicles_per_day."}
