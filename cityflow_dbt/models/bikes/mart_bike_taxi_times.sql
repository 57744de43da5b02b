with flows as (
    select * from {{ ref('rollup_flow') }}
    where month in (select bikes.month from {{ ref('rollup_bike_rider') }} as bikes)
),

paired as (
    select
        month,
        pickup_zone,
        dropoff_zone,
        sum(duration_trips) filter (where service = 'citibike') as bike_trips,
        sum(duration_seconds) filter (where service = 'citibike') as bike_seconds,
        sum(duration_trips) filter (where service <> 'citibike') as taxi_trips,
        sum(duration_seconds) filter (where service <> 'citibike') as taxi_seconds
    from flows
    -- Within one zone, many bike rides are outings that end where they began.
    where pickup_zone <> dropoff_zone and pickup_zone <= 263 and dropoff_zone <= 263
    group by all
    having bike_trips > 0 and taxi_trips > 0
)

select
    year(month)::smallint as year,
    pickup_zone,
    dropoff_zone,
    sum(bike_trips)::bigint as bike_trips,
    sum(bike_seconds)::bigint as bike_seconds,
    sum(taxi_trips)::bigint as taxi_trips,
    sum(taxi_seconds)::bigint as taxi_seconds
from paired
group by all
having least(sum(bike_trips), sum(taxi_trips)) >= 10
order by all
