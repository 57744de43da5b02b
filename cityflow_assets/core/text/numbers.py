"""Numbers written as text: $1,234.50, (3.00) or 12,5."""

import polars as pl

from cityflow_assets.core.sql_text import literal

_NOISE = "[$ \t\u00a0\u202f]"
_MINUS = "\u2212"
_NEGATIVE = r"^\((.*)\)$|^(.*)-$"
_GROUPED = r"^-?[0-9]{1,3}(,[0-9]{3})+(\.[0-9]*)?$"


def has_decimal_commas(sample: pl.Series) -> bool:
    """Only a mark that is not followed by exactly three digits says which kind it is."""
    commas, points = (
        sample.str.contains(rf"{mark}(\d{{1,2}}|\d{{4,}})\D*$").sum() for mark in (",", r"\.")
    )
    return commas > points


def parse_numbers(text: pl.Series, decimal_commas: bool) -> pl.Series:
    """NULL wherever the text is no number."""
    if decimal_commas:
        text = text.str.replace_many({",": ".", ".": ","})
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() == text.null_count():
        return numbers
    odd = (numbers.is_null() & text.is_not_null()).arg_true()
    bare = text[odd].str.replace_all(_NOISE, "").str.replace(_MINUS, "-")
    bare = bare.str.replace(_NEGATIVE, "-${1}${2}")
    bare = bare.str.replace_all(",", "").zip_with(bare.str.contains(_GROUPED), bare)
    return numbers.scatter(odd, bare.cast(pl.Float64, strict=False))


def number_sql(text: str, decimal_commas: bool) -> str:
    """The same reading for DuckDB, whose own cast would also take 1_000."""
    text = f"translate({text}, ',._', '.,?')" if decimal_commas else f"replace({text}, '_', '?')"
    bare = f"replace(regexp_replace({text}, {literal(_NOISE)}, '', 'g'), '{_MINUS}', '-')"
    bare = rf"regexp_replace({bare}, {literal(_NEGATIVE)}, '-\1\2')"
    bare = f"if(regexp_matches({bare}, {literal(_GROUPED)}), replace({bare}, ',', ''), {bare})"
    return f"coalesce(try_cast({text} as double), try_cast({bare} as double))"
