"""Applies the rules to every row in one streaming pass, and writes the three lake files."""

from pathlib import Path

import polars as pl

from cityflow_assets.ingest.codes import TIPS_RECORDED
from cityflow_assets.ingest.layouts import Match
from cityflow_assets.ingest.normalise import Locate, Normaliser
from cityflow_assets.ingest.opened import FILE_ROW, UNREADABLE
from cityflow_assets.ingest.rules import FLAGS, NEGATIVE_FEES_WITHHELD_BY, QUARANTINE
from cityflow_assets.ingest.twins import find_twins
from cityflow_assets.months import first_day

AMOUNTS = ("total_cents", "fare_cents")
"""The amounts that must add up to the source's."""

# The rules may read these whether or not the layout has them.
_ABSENT = {
    "dropoff_at": pl.lit(None, pl.Datetime("us")),
    **{
        column: pl.lit(None, pl.Int32)
        for column in {*AMOUNTS, *(column for flag in FLAGS for column in flag.withholds)}
    },
}


def _kept(column: str) -> pl.Expr:
    """A stored column, NULL wherever a flag or the payment type says that it means nothing."""
    value = pl.col(column)
    reasons = [pl.col(flag.name) for flag in FLAGS if column in flag.withholds]
    if column.endswith("_cents") and not reasons:
        reasons.append(pl.col(NEGATIVE_FEES_WITHHELD_BY) & (value < 0))
    if column == "tip_cents":
        reasons.append(~pl.col("payment_type").is_in(TIPS_RECORDED))
    if not reasons:
        return value
    return pl.when(~pl.any_horizontal(reasons).fill_null(False)).then(value).alias(column)


def write_lake_files(
    source: pl.LazyFrame, match: Match, month: str, folder: Path, locate: Locate | None = None
) -> dict[str, Path]:
    """Write `trips`, `quarantine` and `flagged` into `folder`. A row is in one of the first two."""
    schema = source.collect_schema()
    normaliser = Normaliser(match, schema, month, locate)
    stored = normaliser.stored()
    original = [name for name in schema if name in match.columns or name == UNREADABLE]
    # The source's names may be anything, so they are replaced before ours are added.
    rows = source.with_row_index("position").select(
        "position",
        source_row=pl.col(FILE_ROW if FILE_ROW in schema else "position").cast(pl.Int32),
        service=pl.lit(match.layout.service, pl.Enum([match.layout.service])),
        source_month=pl.lit(first_day(month)),
        original=pl.struct(pl.selectors.by_name(original)),
        is_unreadable=pl.col(UNREADABLE).is_not_null() if UNREADABLE in schema else pl.lit(False),
        has_invalid_zone=normaliser.has_invalid_zone(),
        **(_ABSENT | stored),
    )
    rows = rows.with_columns(**normaliser.evidence())
    rows = rows.with_columns(**find_twins(source, rows, match))
    for flag in FLAGS:
        rows = rows.with_columns(pl.sql_expr(flag.when).fill_null(False).alias(flag.name))
    rows = rows.with_columns(
        pl.sql_expr(rule.when).fill_null(False).alias(rule.name) for rule in QUARANTINE
    )

    rejected = pl.any_horizontal(rule.name for rule in QUARANTINE)
    keys = ("service", "source_month", "source_row")
    as_json = pl.col("original").struct.json_encode()
    flags = pl.concat_list(pl.when(flag.name).then(pl.lit(flag.name)) for flag in FLAGS)
    frames = {
        "trips": rows.filter(~rejected).select(*keys, *map(_kept, stored)),
        "quarantine": rows.filter(rejected).select(
            *keys,
            pl.coalesce(pl.when(rule.name).then(pl.lit(rule.name)) for rule in QUARANTINE).alias(
                "rule"
            ),
            *AMOUNTS,
            as_json,
        ),
        "flagged": rows.filter(~rejected & pl.any_horizontal(flag.name for flag in FLAGS)).select(
            *keys,
            flags.list.drop_nulls().alias("flags"),
            *(pl.when(_kept(amount).is_null()).then(amount).alias(amount) for amount in AMOUNTS),
            as_json,
        ),
    }
    paths = {name: folder / f"{name}.parquet" for name in frames}
    pl.collect_all(
        [
            frame.sink_parquet(paths[name], compression_level=1, row_group_size=245_760, lazy=True)
            for name, frame in frames.items()
        ],
        engine="streaming",
    )
    return paths
