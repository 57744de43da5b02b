with report as (
    select * from {{ source('receipts', 'tlc_report') }}
)

select
    license_class,
    source_month as month,
    service,
    trips_per_day::bigint as trips_per_day,
    farebox_per_day_usd,
    drivers::bigint as drivers,
    vehicles::bigint as vehicles,
    vehicles_per_day::bigint as vehicles_per_day,
    days_per_vehicle,
    days_per_driver,
    card_share,
    shared_trips_per_day::bigint as shared_trips_per_day,
    -- The report gives 0 where it has no times.
    nullif(hours_per_vehicle_day, 0) as hours_per_vehicle_day,
    nullif(hours_per_driver_day, 0) as hours_per_driver_day,
    nullif(minutes_per_trip, 0) as minutes_per_trip,
    trips_per_day / nullif(vehicles_per_day, 0) as trips_per_vehicle_day
from report
where problem is null
order by license_class, month
