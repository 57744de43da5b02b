# These do not stop a release. Each row that one finds is a sentence on what may be wrong with the data.
data_tests:
  - name: no_month_is_missing_or_failed
    description: Every month from a service's first to its last is loaded, and none failed.
  - name: no_month_is_cut_short
    description: Each month's files cover all of its days.
  - name: no_service_is_late
    description: Each service's newest real month ended at most 130 days ago.
  - name: no_month_is_oddly_small
    description: Each month has at least 60% of the daily trips of the months before, allowing for the season.
  - name: figures_agree_with_tlc_report
    description: Trips and farebox per day are within 5% of the TLC's report, if one is given.
  - name: every_source_column_is_known
    description: No file has a column whose meaning is unknown. Such a column is not loaded.
