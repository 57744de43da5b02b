"""Says which rows of an answer cover only part of their period, or only some of the services."""

import duckdb

from cityflow_assets.core.engine import count_rows
from cityflow_assets.core.sql_text import literal
from cityflow_assets.warehouse.metrics.catalogue import DAYS, Catalogue
from cityflow_assets.warehouse.metrics.query import LOADED_DAYS, Question, conditions_sql
from cityflow_assets.warehouse.metrics.rollup_sql import columns_sql, component_sql, select_sql

PARTIAL = "partial"

_DAILY = "rollup_day"


def find_services(db: duckdb.DuckDBPyConnection, catalogue: Catalogue, question: Question) -> None:
    """Make the table `_services`: each service, with its operators, that the answer depends on.

    A question about card tips does not depend on for-hire trips, however few of their months are held.
    """
    where = {
        name: values
        for name, values in question.where.items()
        if name in ("service", "operator", "payment_type") and catalogue.has_dimension(_DAILY, name)
    }
    has_values = " or ".join(
        f"{component_sql(catalogue, _DAILY, name)} <> 0"
        if catalogue.has_component(_DAILY, name)
        else "true"
        for metric in question.metrics
        for name in catalogue.metrics[metric].operands
    )
    named = ", ".join(map(literal, where.get("service", [])))
    relevant = f"""select service, operator from {_DAILY} where {conditions_sql(catalogue, _DAILY, where)}
        group by service, operator having {has_values}"""
    held = f"select service, sum(hash(date)) as days from {LOADED_DAYS} group by service"
    if (
        "operator" not in question.by
        and count_rows(db, f"(select distinct days from ({held}))") == 1
    ):
        # Services that have the same days give the same result, whichever of them matter.
        is_named = f"service in ({named})" if named else "true"
        relevant = f"select service, null::varchar as operator from ({held}) where {is_named}"
    db.execute(
        f"""create or replace temp table _services as {relevant}
        union all select service, null from unnest([{named}]::varchar[]) as named (service)
        where service not in (select service from mart_source_audit)"""
    )


def with_partial_sql(
    catalogue: Catalogue, question: Question, rows: str, used_days: str = LOADED_DAYS
) -> str:
    """`rows` and the column `PARTIAL`, which is NULL where a row is whole. It needs `find_services`.

    A row's period is the year, month or week that it is of, or else the one that the filters ask
    for, or else the months that any of the services has.
    """
    by = [name for name in question.by if catalogue.has_dimension(DAYS, name)]
    where = {name: it for name, it in question.where.items() if catalogue.has_dimension(DAYS, name)}
    always = {name: it for name, it in where.items() if not catalogue.is_period(name)}
    asked = conditions_sql(catalogue, DAYS, where)
    if any(map(catalogue.is_period, by)):
        period = conditions_sql(catalogue, DAYS, always)
    elif where != always:
        period = asked
    else:
        period = f"""{asked} and month in (
            select source_month from mart_source_audit semi join _services using (service))"""
    operator = [name for name in question.by if name == "operator"]
    keys = ["_all", *by, *operator]
    columns = {
        "_all": "true",
        **columns_sql(catalogue, DAYS, by, []),
        **{it: it for it in operator},
    }
    columns |= {"_service": "service", "_days": "count(*)"}
    columns["_held"] = f"count(case when _is_used and {asked} then 1 end)"
    days = f"""(select month_start as month, date_day as date from dim_date)
        cross join (select distinct {", ".join(["service", *operator])} from _services)
        left join (select service, date, true as _is_used from {used_days}) using (service, date)"""
    share = "_held || ' of ' || _days || ' days'"
    same_key = " and ".join(["true", *(f"a.{it} is not distinct from b.{it}" for it in keys[1:])])
    return f"""select a.*, b.{PARTIAL} from {rows} as a left join (
        select {", ".join(keys)}, case when min(_held) = max(_held) then any_value({share}) else
          string_agg(if(_held = 0, 'no ' || _service, _service || ' ' || {share}), '; ' order by _service)
            filter (_held < _days) end as {PARTIAL}
        from ({select_sql(columns, days, period)})
        group by {", ".join(keys)} having bool_or(_held < _days)
        ) as b on {same_key}"""
