"""Expressions that turn a layout's columns, whatever their types, into the lake's columns."""

from collections.abc import Callable, Mapping
from functools import cached_property, reduce
from operator import add
from typing import Any

import numpy as np
import numpy.typing as npt
import polars as pl
import pyarrow as pa

from cityflow_assets.core.months import first_day, shift
from cityflow_assets.core.services import SERVICES
from cityflow_assets.core.zones.facts import OUTSIDE_ZONE, UNKNOWN_ZONE
from cityflow_assets.ingest import codes
from cityflow_assets.ingest.bike_codes import BIKE_CODES
from cityflow_assets.ingest.clock import elapsed_seconds
from cityflow_assets.sources.files.columns import FIELDS
from cityflow_assets.sources.files.layouts import Match
from cityflow_assets.sources.files.totals import LARGEST, summed_total

Floats = npt.NDArray[np.float64]
Locate = Callable[[Floats, Floats], npt.NDArray[np.int16]]

_NEARLY_HALF = np.nextafter(0.5, 0)

OPERATOR = pl.Enum(codes.OPERATORS)
PAYMENT = pl.Enum(codes.PAYMENT_TYPES)


def whole(value: pl.Expr, times: int = 1) -> pl.Expr:
    """With `times`, halves round away from zero. Polars takes three times as long over this."""

    def convert(batch: pl.Series) -> pl.Series:
        with np.errstate(over="ignore"):  # Infinity is held at LARGEST like any wild value.
            scaled = batch.to_numpy() * float(times)
        if times > 1:
            scaled += np.copysign(_NEARLY_HALF, scaled)
        unknown = np.isnan(scaled)
        np.clip(scaled, -LARGEST, LARGEST, out=scaled)[unknown] = 0
        return pl.Series(pa.array(scaled.astype(np.int32), mask=unknown if unknown.any() else None))

    return value.map_batches(convert, pl.Int32, is_elementwise=True)


def padded_id(station: pl.Expr) -> pl.Expr:
    """New York's station ids have two decimals, and a program that took 5024.10 for a number lost one."""
    return station.str.replace(r"^(\d{4}\.\d)$", "${1}0")


class Normaliser:
    """Reads one file's fields. `stored` goes to the lake; `evidence` is only for the rules."""

    def __init__(self, match: Match, schema: pl.Schema, month: str, locate: Locate | None) -> None:
        self.fields = match.fields
        self.types = {field: schema[column] for field, column in match.fields.items()}
        self.service = SERVICES[match.service]
        self.month = month
        self.locate = locate

    def has(self, *fields: str) -> bool:
        return all(field in self.fields for field in fields)

    def column(self, field: str) -> pl.Expr:
        return pl.selectors.by_name(self.fields[field]).as_expr()

    def number(self, field: str) -> pl.Expr:
        return self.column(field).cast(pl.Float64, strict=False)

    def text(self, field: str) -> pl.Expr:
        return self.column(field).cast(pl.String)

    def time(self, field: str) -> pl.Expr:
        return self.column(field).cast(pl.Datetime("ms"))

    def decode(
        self, field: str, table: Mapping[Any, tuple[str, ...]], dtype: pl.DataType, other: Any
    ) -> pl.Expr:
        """What each code means. A code that the table lacks gives `other`; none gives NULL."""
        meanings = {code: meaning for meaning, spellings in table.items() for code in spellings}
        if self.types[field].is_numeric():
            numbers = {float(code): it for code, it in meanings.items() if code.isdigit()}
            value = self.number(field).fill_nan(None)
            decoded = value.replace_strict(numbers, default=other, return_dtype=dtype)
            return pl.when(value.is_not_null()).then(decoded)

        def decode_odd(batch: pl.Series) -> pl.Series:
            seen = batch.drop_nulls().unique()
            if seen.is_empty():
                return pl.Series(dtype=dtype).extend_constant(None, len(batch))
            clean = seen.str.strip_chars().str.to_uppercase().str.replace(r"[.,]0+$", "")
            meant = [meanings.get(code, other) if code else None for code in clean]
            return batch.replace_strict(seen, pl.Series(meant, dtype=dtype), return_dtype=dtype)

        # Comparing with each usual spelling is several times faster than a lookup.
        text = self.text(field)
        usual = pl.coalesce(
            pl.when(text == spellings[0]).then(pl.lit(meaning, dtype))
            for meaning, spellings in table.items()
        )
        odd = pl.when(usual.is_null()).then(text)
        return usual.fill_null(odd.map_batches(decode_odd, dtype, is_elementwise=True))

    def operator(self) -> pl.Expr:
        if only := self.service.operator:
            return pl.lit(only, pl.Enum([only]))
        unknown = pl.lit(codes.UNKNOWN_OPERATOR, OPERATOR)
        for field, table, other in (
            ("vendor", codes.VENDORS, codes.UNKNOWN_OPERATOR),
            ("licence", codes.LICENCES, codes.UNKNOWN_OPERATOR),
            ("dispatching_base", codes.BASES, codes.OTHER_BASES),
        ):
            if self.has(field):
                return self.decode(field, table, OPERATOR, other).fill_null(unknown)
        return unknown

    def payment_type(self) -> pl.Expr:
        default = pl.lit(self.service.payment_type or "not_recorded", PAYMENT)
        if not self.has("payment"):
            return default
        return self.decode("payment", codes.PAYMENTS, PAYMENT, "unknown").fill_null(default)

    def zone(self, end: str) -> tuple[pl.Expr, pl.Expr]:
        """A trip end's zone, and whether the file gave an id that is no zone."""
        placed = pl.lit(UNKNOWN_ZONE, pl.Int16)
        if (locate := self.locate) and self.has(f"{end}_longitude", f"{end}_latitude"):
            placed = pl.map_batches(
                [self.number(f"{end}_longitude"), self.number(f"{end}_latitude")],
                lambda point: pl.Series(locate(point[0].to_numpy(), point[1].to_numpy())),
                pl.Int16,
                is_elementwise=True,
            )
        if not self.has(f"{end}_zone"):
            return placed, pl.lit(False)
        # Azure's copy has both, and fills whichever the month had.
        given, is_whole = self.column(f"{end}_zone"), pl.lit(True)
        if not self.types[f"{end}_zone"].is_integer():
            given = self.number(f"{end}_zone").fill_nan(None)
            is_whole = given == given.floor()
        valid = given.is_between(1, OUTSIDE_ZONE) & is_whole
        return pl.when(valid).then(given).otherwise(placed).cast(pl.Int16), ~valid

    def has_invalid_zone(self) -> pl.Expr:
        return self.zone("pickup")[1] | self.zone("dropoff")[1]

    def dropoff(self) -> pl.Expr:
        time = self.time("dropoff_at")
        if self.service.name != "fhv":
            return time
        return pl.when(time.dt.year() != codes.PLACEHOLDER_YEAR).then(time)

    def durations(self) -> dict[str, pl.Expr]:
        pickup = self.time("pickup_at")
        spans = {}
        if self.has("trip_time"):
            spans["duration_seconds"] = self.number("trip_time")
        # One part of a month may state its durations, and another not.
        if self.has("dropoff_at") and (not spans or self.service.comes_in_archives):
            elapsed = elapsed_seconds(pickup, self.dropoff(), self.month)
            spans["duration_seconds"] = pl.coalesce(*spans.values(), elapsed) if spans else elapsed
        for name, field in (("wait_seconds", "request_at"), ("on_scene_seconds", "on_scene_at")):
            if self.has(field):
                spans[name] = elapsed_seconds(self.time(field), pickup, self.month)
        return {name: whole(span) for name, span in spans.items()}

    def money(self) -> dict[str, pl.Expr]:
        amounts = {
            field: self.number(field)
            for field in self.fields
            if FIELDS[field] == "money" and self.month >= codes.FEES_SINCE.get(field, "")
        }
        if self.service.name == "green" and "airport_fee" in amounts:
            # A table of both taxis pads it with zeros. Any other value fails a dbt test, as it should.
            amounts["airport_fee"] = amounts["airport_fee"].replace(0, None)
        if parts := summed_total(self.fields, self.service.kind):
            rest = (self.number(part).fill_nan(0).fill_null(0) for part in parts[1:])
            amounts["total"] = reduce(add, rest, self.number(parts[0]))
        return {f"{field}_cents": whole(amount, 100) for field, amount in amounts.items()}

    @cached_property
    def stored(self) -> dict[str, pl.Expr]:
        """The lake columns that this file can fill. The rest are left out, and read as NULL."""
        columns = {
            "operator": self.operator(),
            "payment_type": self.payment_type(),
            "pickup_at": self.time("pickup_at"),
            # Both take almost no room, and save every later scan from decoding the time.
            "pickup_date": self.time("pickup_at").cast(pl.Date),
            "pickup_hour": (self.time("pickup_at").to_physical() // 3_600_000 % 24).cast(pl.Int8),
            "pickup_zone_id": self.zone("pickup")[0],
            "dropoff_zone_id": self.zone("dropoff")[0],
            **self.durations(),
            **self.money(),
        }
        for field in self.fields:
            if field == "dropoff_at":
                columns[field] = self.dropoff()
            elif field == "distance":
                columns["distance_millimiles"] = whole(self.number(field), 1000)
            elif field in (
                "passenger_count",
                "rate_code",
                "trip_type",
                "shared_riders",
                "birth_year",
            ):
                columns[field] = whole(self.number(field))
            elif field.endswith(("_longitude", "_latitude")):
                columns[field] = self.number(field).fill_nan(None).replace(0, None)
            elif FIELDS[field] == "flag":
                columns[field] = self.decode(field, codes.YES_NO, pl.Boolean(), None)
            elif meanings := BIKE_CODES.get(field):
                columns[field] = self.decode(field, meanings, pl.Enum([*meanings]), None)
            elif field.endswith("_station_id") or field == "bike_id":
                # An id is text. But some files give 3186 as 3186.0.
                text = self.text(field).str.replace(",", ".", literal=True)
                columns[field] = padded_id(text.str.strip_suffix(".0").replace("", None))
            elif FIELDS[field] == "text":
                text = self.text(field)
                columns[field] = text.replace("", None) if self.service.kind == "bike" else text
        return columns

    def evidence(self) -> dict[str, pl.Expr]:
        """Facts that the rules read, derived from the stored columns."""
        start, end = (first_day(month) for month in (self.month, shift(self.month, 1)))
        millimiles, seconds = pl.col("distance_millimiles"), pl.col("duration_seconds")
        is_in_month = pl.col("pickup_at").is_between(start, end, closed="left")
        if self.service.is_filed_by_end:
            # No bike is out for over a year.
            is_near = pl.col("pickup_at").is_between(first_day(shift(self.month, -12)), end)
            ends_in = pl.col("dropoff_at").is_between(start, end, closed="left").fill_null(False)
            is_in_month |= ends_in & is_near
        return {
            "month": pl.lit(self.month),
            "is_taxi": pl.lit(self.service.kind == "taxi"),
            "is_in_month": is_in_month,
            "speed_mph": millimiles.cast(pl.Float64) * 18 / (seconds.cast(pl.Float64) * 5),
        }
