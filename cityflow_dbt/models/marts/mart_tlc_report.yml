models:
  - name: mart_tlc_report
    description: One row for each real service-month that the TLC's monthly report also covers. Empty without a report.
    columns:
      - {name: service, description: "yellow, green or fhvhv."}
      - {name: source_month, description: First day of the month.}
      - {name: trips_per_day, description: Our trips over the days of the month.}
      - {name: reported_trips_per_day, description: The TLC's figure for the same.}
      - {name: trips_gap, description: "Ours over theirs, less one."}
      - {name: farebox_per_day_usd, description: "Our revenue less card tips, over the days of the month."}
      - {name: reported_farebox_per_day_usd, description: "The TLC's figure for the same, which it gives for taxis only."}
      - {name: farebox_gap, description: "Ours over theirs, less one."}
