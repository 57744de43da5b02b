models:
  - name: mart_tlc_report
    description: One row for each real service-month that the TLC's monthly report also covers. Empty without a report.
    columns:
      - {name: service, data_type: varchar, description: "yellow, green or fhvhv."}
      - {name: source_month, data_type: date, description: First day of the month.}
      - {name: trips_per_day, data_type: double, description: Our trips over the days that our files cover.}
      - {name: reported_trips_per_day, data_type: double, description: The TLC's figure for the same.}
      - {name: trips_gap, data_type: double, description: "Ours over theirs, less one."}
      - {name: farebox_per_day_usd, data_type: double, description: "Our revenue less card tips, over the same days."}
      - {name: reported_farebox_per_day_usd, data_type: double, description: "The TLC's figure for the same, which it gives for taxis only."}
      - {name: farebox_gap, data_type: double, description: "Ours over theirs, less one."}
