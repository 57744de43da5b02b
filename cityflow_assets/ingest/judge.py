"""Applies the rules to every row in one streaming pass, and writes the three lake files."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
from polars.io.plugins import register_io_source

from cityflow_assets.ingest.codes import TIPS_RECORDED
from cityflow_assets.ingest.layouts import Match
from cityflow_assets.ingest.normalise import Locate, Normaliser
from cityflow_assets.ingest.opened import FILE_ROW, UNREADABLE
from cityflow_assets.ingest.rules import FLAGS, NEGATIVE_FEES_WITHHELD_BY, QUARANTINE
from cityflow_assets.ingest.twins import find_twins
from cityflow_assets.months import first_day

AMOUNTS = ("total_cents", "fare_cents")
"""The amounts that must add up to the source's."""

_KEYS = ("service", "source_month", "source_row")
_ROW_GROUP = 245_760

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


class _Aside:
    """Rows that a rule names. They are usually few, but in the wrong file they are all of them."""

    def __init__(self, stem: Path, schema: pl.Schema) -> None:
        self.stem, self.held = stem, pl.DataFrame(schema=schema)
        self.spilled: list[pl.LazyFrame] = []

    def add(self, rows: pl.DataFrame) -> None:
        self.held = self.held.vstack(rows)
        if len(self.held) > _ROW_GROUP:
            self.held.write_ipc(
                path := self.stem.with_suffix(f".{len(self.spilled)}"), compression="lz4"
            )
            self.spilled.append(pl.scan_ipc(path, glob=False, hive_partitioning=False))
            self.held = self.held.clear()

    @property
    def rows(self) -> pl.LazyFrame:
        return pl.concat([*self.spilled, self.held.lazy()])


def _write(rows: pl.LazyFrame, path: Path) -> None:
    rows.sink_parquet(path, compression_level=1, row_group_size=_ROW_GROUP)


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
    flagged = pl.any_horizontal(flag.name for flag in FLAGS)
    evidence = (
        *_KEYS,
        *(it.name for it in (*QUARANTINE, *FLAGS)),
        *AMOUNTS,
        "payment_type",
        "original",
    )
    columns = [*map(pl.col, _KEYS), *map(_kept, stored)]
    judged = rows.select(
        *columns,
        is_kept=~rejected,
        is_aside=rejected | flagged,
        evidence=pl.struct(evidence),
    )
    paths = {name: folder / f"{name}.parquet" for name in ("trips", "quarantine", "flagged")}
    aside = _Aside(folder / "aside", rows.select(evidence).collect_schema())

    # Three sinks on one scan would hold gigabytes of rows for the slowest of them.
    def kept_batches(*_: object) -> Iterator[pl.DataFrame]:
        for batch in judged.collect_batches(chunk_size=_ROW_GROUP):
            aside.add(batch["evidence"].filter(batch["is_aside"]).struct.unnest())
            yield batch.drop("is_kept", "is_aside", "evidence").filter(batch["is_kept"])

    trips = register_io_source(kept_batches, schema=rows.select(columns).collect_schema())
    _write(trips, paths["trips"])
    as_json = pl.col("original").struct.json_encode()
    rule = pl.coalesce(pl.when(it.name).then(pl.lit(it.name)) for it in QUARANTINE).alias("rule")
    flags = pl.concat_list(pl.when(it.name).then(pl.lit(it.name)) for it in FLAGS).list.drop_nulls()
    withheld = (pl.when(_kept(amount).is_null()).then(amount).alias(amount) for amount in AMOUNTS)
    _write(aside.rows.filter(rejected).select(*_KEYS, rule, *AMOUNTS, as_json), paths["quarantine"])
    _write(
        aside.rows.filter(~rejected).select(*_KEYS, flags.alias("flags"), *withheld, as_json),
        paths["flagged"],
    )
    return paths
