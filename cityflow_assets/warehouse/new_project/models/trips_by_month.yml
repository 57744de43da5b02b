models:
  - name: trips_by_month
    description: One row for each service and month.
    columns:
      - name: trips
        description: Trips that passed the quarantine rules.
        data_tests: [not_null]
