sources:
  - name: noaa
    tables:
      - name: central_park
        description: NOAA's daily summaries for Central Park, station USW00094728, in inches and °F.
        config:
          meta: {external_location: central_park_weather.csv}

models:
  - name: daily_weather
    description: One row for each day that NOAA's file covers.
    columns:
      - name: date
        description: The day in New York.
        data_tests:
          - unique: {name: each_day_has_one_weather}
      - {name: rain_inches, description: "Rain, and snow as melted."}
      - {name: snow_inches, description: Snow as it fell.}
      - {name: high_f, description: The highest temperature.}
      - {name: is_wet, description: Whether at least wet_day_inches fell.}

  - name: trips_and_weather
    description: One row for each service and day, with that day's weather.
    columns:
      - {name: trips, description: Trips that began that day.}
      - name: is_wet
        description: Whether it was a wet day. NULL where NOAA's file lacks the day.
        data_tests:
          - not_null: {name: every_day_has_weather, config: {severity: warn}}
