"""Applies the rules to every row in one streaming pass, and writes the three lake files."""

from pathlib import Path

import polars as pl

from cityflow_assets.core.months import first_day
from cityflow_assets.ingest.codes import TIPS_RECORDED
from cityflow_assets.ingest.normalise import Locate, Normaliser
from cityflow_assets.ingest.rules import FLAGS, NEGATIVE_FEES_WITHHELD_BY, QUARANTINE
from cityflow_assets.ingest.twins import TWIN_FACTS, among, find_candidates, find_twins
from cityflow_assets.ingest.writer import ROW_GROUP, as_lake_columns, trips_writer
from cityflow_assets.sources.files.layouts import Match
from cityflow_assets.sources.files.opened import FILE_ROW, UNREADABLE

AMOUNTS = ("total_cents", "fare_cents")
"""The amounts that must add up to the source's."""

_KEYS = ("service", "source_month", "source_row")

# The rules may read these whether or not the layout has them.
_ABSENT = {
    "dropoff_at": pl.lit(None, pl.Datetime("ms")),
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
    """Rows that a rule names, or may. They are usually few, but in the wrong file they are all of them."""

    def __init__(self, stem: Path, schema: pl.Schema) -> None:
        self.stem, self.held = stem, pl.DataFrame(schema=schema)
        self.spilled: list[pl.LazyFrame] = []

    def add(self, rows: pl.DataFrame) -> None:
        self.held = self.held.vstack(rows)
        if len(self.held) > ROW_GROUP:
            self.held.write_ipc(
                path := self.stem.with_suffix(f".{len(self.spilled)}"), compression="lz4"
            )
            self.spilled.append(pl.scan_ipc(path, glob=False, hive_partitioning=False))
            self.held = self.held.clear()

    @property
    def rows(self) -> pl.LazyFrame:
        return pl.concat([*self.spilled, self.held.lazy()])


def _normalised(rows: pl.LazyFrame, normaliser: Normaliser, original: list[str]) -> pl.LazyFrame:
    """The source's names may be anything, so they are replaced before ours are added."""
    schema, service = rows.collect_schema(), normaliser.service.name
    return rows.select(
        "position",
        source_row=pl.col(FILE_ROW if FILE_ROW in schema else "position").cast(pl.Int32),
        service=pl.lit(service, pl.Enum([service])),
        source_month=pl.lit(first_day(normaliser.month)),
        original=pl.struct(pl.selectors.by_name(original)),
        is_unreadable=pl.col(UNREADABLE).is_not_null() if UNREADABLE in schema else pl.lit(False),
        has_invalid_zone=normaliser.has_invalid_zone(),
        **(_ABSENT | normaliser.stored),
    ).with_columns(**normaliser.evidence())


def _with_verdicts(rows: pl.LazyFrame, twins: dict[str, pl.Expr]) -> pl.LazyFrame:
    rows = rows.with_columns(**twins)
    for flag in FLAGS:
        rows = rows.with_columns(pl.sql_expr(flag.when).fill_null(False).alias(flag.name))
    return rows.with_columns(
        pl.sql_expr(rule.when).fill_null(False).alias(rule.name) for rule in QUARANTINE
    )


def write_lake_files(
    source: pl.LazyFrame,
    match: Match,
    month: str,
    folder: Path,
    zones: pl.DataFrame,
    locate: Locate | None = None,
) -> tuple[dict[str, Path], list[str]]:
    """Write `trips`, `quarantine` and `flagged` into `folder`. A row is in one of the first two.

    Returns their paths, and the lake columns that the source can fill.
    """
    schema = source.collect_schema()
    normaliser = Normaliser(match, schema, month, locate)
    original = [name for name in schema if name in match.columns or name == UNREADABLE]
    normalised = _normalised(source.with_row_index("position"), normaliser, original)
    trip = [pl.col("source_row"), *map(_kept, normaliser.stored)]
    rejected = pl.any_horizontal(rule.name for rule in QUARANTINE)
    flagged = pl.any_horizontal(flag.name for flag in FLAGS)
    paths = {name: folder / f"{name}.parquet" for name in ("trips", "quarantine", "flagged")}

    # A row that may have a twin waits until all have been read, and so comes last in the file.
    candidates = find_candidates(source, match)
    waits = among(candidates)
    aside = _Aside(folder / "aside", normalised.collect_schema())
    first = _with_verdicts(normalised, dict.fromkeys(TWIN_FACTS, pl.lit(False))).select(
        *trip,
        is_kept=~(rejected | waits),
        is_aside=rejected | flagged | waits,
        whole_row=pl.struct(aside.held.columns),
    )
    first = as_lake_columns(first)
    columns = pl.Schema([*first.collect_schema().items()][: len(trip)])
    with trips_writer(paths["trips"], columns, zones) as write:
        for batch in first.collect_batches():
            aside.add(batch["whole_row"].struct.unnest()[batch["is_aside"].arg_true()])
            write(batch[columns.names()].filter(batch["is_kept"]))
        rest = _with_verdicts(aside.rows, find_twins(aside.rows, candidates))
        if candidates:
            late = as_lake_columns(rest.filter(waits, ~rejected).select(trip))
            for batch in late.collect_batches():
                write(batch)

    as_json = pl.col("original").struct.json_encode()
    rule = pl.coalesce(pl.when(it.name).then(pl.lit(it.name)) for it in QUARANTINE).alias("rule")
    flags = pl.concat_list(pl.when(it.name).then(pl.lit(it.name)) for it in FLAGS).list.drop_nulls()
    withheld = (pl.when(_kept(amount).is_null()).then(amount).alias(amount) for amount in AMOUNTS)
    for name, rows in {
        "quarantine": rest.filter(rejected).select(*_KEYS, rule, *AMOUNTS, as_json),
        "flagged": rest.filter(flagged, ~rejected).select(
            *_KEYS, flags.alias("flags"), *withheld, as_json
        ),
    }.items():
        rows.sink_parquet(paths[name], compression_level=1, row_group_size=ROW_GROUP)
    return paths, columns.names()
