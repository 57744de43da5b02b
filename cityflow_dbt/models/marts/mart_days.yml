models:
  - name: mart_days
    description: One row for each day of each loaded service-month, which says whether its files cover that day.
    columns:
      - {name: service, data_type: varchar, description: "The kind of trip: yellow, green, fhv, fhvhv or citibike."}
      - {name: source_month, data_type: date, description: First day of the month of the source file.}
      - {name: date, data_type: date, description: Day of the pickup in New York.}
      - {name: trips, data_type: bigint, description: That month's trips on that day.}
      - {name: is_covered, data_type: boolean, description: "False where the month's files were cut short, or lack a run of days."}
