"""The tip rate that a naive query gives, against the rate among trips that could record a tip."""

import duckdb

from cityflow_assets.warehouse.metrics.catalogue import Catalogue, Metric
from cityflow_assets.warehouse.metrics.metric_sql import metric_sql

# Of card trips, only those count that the card tip metrics use.
_FOR_CARDS = {
    "fare_trips": "rider_tip_trips",
    "fare_usd": "rider_tip_fare_usd",
    "tip_usd": "rider_tip_usd",
    "tip_fare_usd": "rider_tip_fare_usd",
    "tip_trips": "rider_tip_trips",
}
COMPONENTS = [*_FOR_CARDS, *_FOR_CARDS.values()]
_SUMS = (
    f"sum(if(channel = 'card' and payment_type = 'card', {card}, {name})) as {name}"
    for name, card in _FOR_CARDS.items()
)

# Each trip counts towards 'all', and towards its channel. Cash is the card channel's blind side.
_FACTS = f"""create temp table tip_facts as
select service, channel, date as _date, {", ".join(_SUMS)}
from (
  select *, unnest(['all', case payment_type when 'cash' then 'card' else payment_type end]) as channel
  from rollup_day
)
group by all"""


def _rate(catalogue: Catalogue, fares: str) -> str:
    metric = Metric("rate", "", f"tip_usd / {fares}", "share", "blocks")
    return metric_sql(catalogue, metric).format(
        keys="service, channel", facts="tip_facts", calendar="(select 1 as days)"
    )


def add_tip_finding(db: duckdb.DuckDBPyConnection, catalogue: Catalogue) -> None:
    db.execute(_FACTS)
    db.execute(
        f"""insert into tip_finding by name
        select service, channel as payment_type, trips, observable_trips,
          trips - observable_trips as unobservable_trips,
          naive.value as naive_rate, naive.low as naive_rate_low, naive.high as naive_rate_high,
          seen.value as observable_rate, seen.low as observable_rate_low,
          seen.high as observable_rate_high, seen.value - naive.value as gap,
          (seen.value - naive.value) / nullif(seen.value, 0) as understatement,
          case channel when 'all' then 'fares of all trips' when 'card'
            then 'fares of card and cash trips' else 'fares of ' || channel || ' trips' end as naive_base
        from (
          select service, channel, sum(fare_trips) as trips, sum(tip_trips) as observable_trips
          from tip_facts group by all having observable_trips > 0
        )
        inner join ({_rate(catalogue, "fare_usd")}) as naive using (service, channel)
        left join (from ({_rate(catalogue, "tip_fare_usd")}) where channel <> 'all') as seen
          using (service, channel)
        order by service, channel;
        drop table tip_facts"""
    )
