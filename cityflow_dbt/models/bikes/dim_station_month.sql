with recursive starts as (
    select * from {{ ref('rollup_bike_start') }}
),

ends as (
    select * from {{ ref('rollup_bike_end') }}
),

visits as (
    select
        start_station as station_id,
        start_station_name as station_name,
        month,
        pickup_zone as zone_id,
        trips,
        start_latitude_sum as latitude_sum,
        start_longitude_sum as longitude_sum,
        false as is_end
    from starts
    union all
    select
        end_station,
        end_station_name,
        month,
        dropoff_zone,
        trips,
        end_latitude_sum,
        end_longitude_sum,
        true as is_end
    from ends
),

-- An electric bike starts where its own GPS says, and ends where the dock is.
months as (
    select distinct on (station_id, month)
        station_id,
        month,
        station_name,
        zone_id,
        round(latitude_sum::double / trips, 6) as latitude,
        round(longitude_sum::double / trips, 6) as longitude
    from visits
    where station_id is not null
    order by station_id asc, month asc, zone_id = 264 asc, is_end desc, trips desc, station_name asc, zone_id asc
),

-- An id under one name. The most recent has the lowest number.
labels as (
    select
        station_id,
        station_name,
        lower(trim(station_name)) as plain_name,
        arg_max(latitude, month) as latitude,
        arg_max(longitude, month) as longitude,
        min(month) as first_month,
        max(month) as last_month,
        row_number() over (order by max(month) desc, min(month) desc, station_id asc, station_name asc) as label
    from months
    group by station_id, station_name
),

pairs as (
    select
        this.label,
        that.label as other,
        this.station_id = that.station_id or this.plain_name = that.plain_name as is_alike,
        this.last_month < that.first_month or that.last_month < this.first_month as is_successor,
        sqrt(pow((this.latitude - that.latitude) * 111000, 2) + pow((this.longitude - that.longitude) * 84000, 2))
            as metres
    from labels as this
    inner join labels as that
        on that.latitude between this.latitude - 0.003 and this.latitude + 0.003
    union all
    -- With no position to go by, an id is one dock.
    select
        this.label,
        that.label as other,
        true as is_alike,
        false as is_successor,
        0 as metres
    from labels as this
    inner join labels as that on this.station_id = that.station_id
    where this.latitude is null or that.latitude is null
),

-- A dock may be moved round a corner, renamed or renumbered. An id that turns up far away is reused.
links as (
    select
        label,
        other
    from pairs
    where (is_alike and metres <= 250) or (is_successor and metres <= 20)
),

reached (label, other) as (
    select * from links
    union distinct
    select
        reached.label,
        links.other
    from reached
    inner join links on reached.other = links.label
),

named as (
    select
        label,
        case
            when label = min(label) over (partition by station_id) then station_id
            else station_id || ' until ' || strftime(last_month, '%Y-%m')
        end as dock_id
    from labels
),

docks as (
    select
        reached.label,
        arg_min(named.dock_id, reached.other) as dock_id
    from reached
    inner join named on reached.other = named.label
    group by reached.label
)

select
    months.*,
    docks.dock_id
from months
inner join labels
    on months.station_id = labels.station_id and months.station_name is not distinct from labels.station_name
inner join docks on labels.label = docks.label
order by months.station_id, months.month
