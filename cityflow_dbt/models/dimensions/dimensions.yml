models:
  - name: dim_zone
    description: One row for each of the 265 taxi zones. Names repeat, so join on the id.
    columns:
      - name: zone_id
        data_type: smallint
        description: The TLC's LocationID. 264 is unknown, and 265 is outside the city.
        data_tests: [{unique: {name: zone_ids_are_unique}}]
      - {name: zone, data_type: varchar, description: The TLC's name for the neighbourhood.}
      - name: borough
        data_type: varchar
        description: One of the five boroughs, EWR, Unknown or Outside of NYC.
        data_tests: [{not_null: {name: zones_have_a_borough}}]
      - {name: service_zone, data_type: varchar, description: "Who may pick up there: Yellow Zone, Boro Zone, Airports or EWR."}
      - {name: is_mapped, data_type: boolean, description: Whether the zone has a shape. All but 264 and 265 do.}
      - {name: is_airport, data_type: boolean, description: "Whether it is JFK, LaGuardia or Newark."}
      - {name: is_congestion_zone, data_type: boolean, description: Whether it lies wholly in the Congestion Relief Zone.}
      - {name: is_congestion_edge, data_type: boolean, description: Whether it straddles that zone's edge.}
      - {name: is_congestion_control, data_type: boolean, description: Whether it is on the map and wholly outside that zone.}

  - name: dim_zone_lists
    description: dim_zone as one row of lists, in which a zone's id is its position, which is quicker to look up than a join.
    columns:
      - {name: boroughs, data_type: "varchar[]", description: Each zone's borough.}
      - {name: airports, data_type: "boolean[]", description: Whether each zone is an airport.}
      - {name: congestion_sides, data_type: "integer[]", description: "2 in the Congestion Relief Zone, 1 wholly outside it, and otherwise 0."}
    data_tests:
      - holds:
          name: every_zone_has_its_position
          description: The lists have one entry for each id from 1 to 265.
          arguments: {conditions: [len(boroughs) = 265]}

  - name: dim_date
    description: One row for each day from 2008-12-01 to 2040-12-31, with the federal holidays.
    columns:
      - name: date_day
        data_type: date
        description: The calendar day.
        data_tests: [{unique: {name: dates_are_unique}}]
      - {name: month_start, data_type: date, description: First day of its month.}
      - {name: calendar_year, data_type: smallint, description: Its year.}
      - {name: iso_weekday, data_type: tinyint, description: 1 for Monday to 7 for Sunday.}
      - {name: weekday_name, data_type: varchar, description: Monday to Sunday.}
      - {name: is_weekend, data_type: boolean, description: Whether it is a Saturday or Sunday.}
      - {name: holiday_name, data_type: varchar, description: "The federal holiday that falls, or is observed, on this day."}
      - {name: is_holiday, data_type: boolean, description: Whether it has a holiday name.}

  - name: dim_hour
    description: One row for each hour of the clock.
    columns:
      - {name: hour_of_day, data_type: tinyint, description: 0 to 23.}
      - {name: hour_label, data_type: varchar, description: "The hour's start, such as 08:00."}
      - name: day_part
        data_type: varchar
        description: overnight from 0, morning_peak from 6, midday from 10, evening_peak from 16 and night from 20.

  - name: dim_service
    description: One row for each kind of trip.
    columns:
      - name: service
        data_type: varchar
        description: The name used in commands and in every other table.
        data_tests: [{unique: {name: services_are_unique}}]
      - {name: label, data_type: varchar, description: The name to show a reader.}
      - name: kind
        data_type: varchar
        description: taxi, for_hire or bike.
        data_tests:
          - accepted_values: {name: service_kinds_are_known, arguments: {values: [taxi, for_hire, bike]}}
      - {name: first_month, data_type: date, description: The first month that its publisher serves.}

  - name: dim_ratecode
    description: One row for each rate that a taxi meter can be set to.
    columns:
      - name: rate_code_id
        data_type: integer
        description: The TLC's RatecodeID.
        data_tests: [{unique: {name: rate_codes_are_unique}}]
      - {name: rate_name, data_type: varchar, description: What the TLC calls the rate.}
      - {name: is_airport_rate, data_type: boolean, description: Whether it is the JFK or the Newark rate.}
