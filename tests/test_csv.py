"""A CSV file as people save it gives the trips of the clean file, or says why it cannot."""

import gzip
import json
import re
import zipfile
from datetime import datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ingesting import DROPOFF, PICKUP, frame, green, judge, judge_file

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.zones.lookup import read_lookup
from cityflow_assets.synthetic.schematic import write_schematic

ROWS = frame(
    [
        green(start=datetime(2024, 1, 1, 0, 0)),
        green(start=datetime(2024, 1, 2, 13, 5), total_amount=1234.5),
        green(start=datetime(2024, 1, 3, 12, 30), total_amount=-17.35),
        green(start=datetime(2024, 1, 4, 9, 7), passenger_count=None, payment_type=None),
        green(start=datetime(2024, 1, 5, 23, 59), trip_distance=0.88),
        green(start=datetime(2024, 1, 5, 23, 59), trip_distance=0.88),
    ]
)
TIMES = pl.col(PICKUP, DROPOFF)


def text(rows=ROWS, dates="%Y-%m-%d %H:%M:%S", **options):
    return rows.write_csv(datetime_format=dates, **options)


def saved(tmp_path, content, name="trips.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


def in_utc(convert):
    times = TIMES.dt.replace_time_zone("America/New_York").dt.convert_time_zone("UTC")
    rows = ROWS.vstack(frame([green(start=datetime(2024, 1, 31, 22))]))
    return rows.with_columns(times if convert else TIMES.dt.replace_time_zone("UTC"))


SAVES = {
    "clean": text(),
    "byte-order mark": "\ufeff" + text(),
    "UTF-16 with tabs": text(separator="\t").encode("utf-16"),
    "Windows title": ("Trajets, février\r\n\r\n" + text(line_terminator="\r\n")).encode("cp1252"),
    "old Mac line ends": text(line_terminator="\r"),
    "European": "sep=;\n" + text(dates="%d.%m.%Y %H:%M", separator=";", decimal_comma=True),
    "quoted decimal commas": text(decimal_comma=True),
    "empty rows": text().replace("\n", "\n\n,,,,\n  \n"),
    "trailing fields": text().replace("2.75\n", "2.75,,\r\n"),
    "no last newline": text().rstrip(),
    "pandas index": text(ROWS.with_row_index("")),
    "pandas index twice": text(ROWS.with_row_index("Unnamed: 0").with_row_index("")),
    "R": text(quote_style="non_numeric", null_value="NA"),
    "all quoted": text(quote_style="always"),
    "spaces": text().replace(",", ", "),
    "headings": text(ROWS.rename(lambda name: name.replace("_", " ").title())),
    "accountant": text().replace("1234.5", '"$1,234.50"').replace("-17.35", "($17.35)"),
    "spreadsheet": text(dates="%-m/%-d/%Y %-H:%M"),
    "two-digit years": text(dates="%-m/%-d/%y %-H:%M"),
    "AM and PM": text(dates="%m/%d/%Y %I:%M:%S %p"),
    "month names": text(dates="%Y %b %d %I:%M:%S %p"),
    "day first": text(dates="%d/%m/%Y %H:%M"),
    "ISO with T": text(dates="%Y-%m-%dT%H:%M:%S%.3f"),
    "offsets": text(dates="%Y-%m-%d %H:%M:%S-05:00"),
    "no time at midnight": text().replace(" 00:00:00", ""),
    "serial days": text(ROWS.with_columns(TIMES.dt.epoch("s") / 86_400 + 25_569)),
}


@pytest.fixture(scope="module")
def clean():
    return judge(ROWS)


@pytest.mark.parametrize("save", SAVES)
def test_a_save_gives_the_clean_result(tmp_path, clean, save):
    judged = judge_file(saved(tmp_path, SAVES[save]))
    assert judged.trips.equals(clean.trips)
    assert judged.rules == {2: "negative_total", 5: "duplicate"}
    assert judged.audit == clean.audit
    assert judged.match.unknown == []


def test_compressed_files(tmp_path, clean):
    with zipfile.ZipFile(tmp_path / "a.csv.zip", "w") as archive:
        archive.writestr("a.csv", text())
        archive.writestr("__MACOSX/._a.csv", "")
    for path in (
        saved(tmp_path, gzip.compress(text().encode()), "a.CSV.GZ"),
        tmp_path / "a.csv.zip",
    ):
        assert judge_file(path).trips.equals(clean.trips)


@pytest.mark.parametrize("converted", [True, False])
def test_times_labelled_utc_are_read_as_the_month_shows_them_to_be(tmp_path, converted):
    as_csv = saved(tmp_path, text(in_utc(converted), "%Y-%m-%d %H:%M:%S UTC"))
    for judged in (judge(in_utc(converted)), judge_file(as_csv)):
        assert judged.trips["pickup_at"].dt.hour().to_list() == [0, 13, 9, 23, 22]


def test_a_line_that_cannot_be_read_is_kept_in_quarantine(tmp_path):
    lines = text(frame([green(minute) for minute in range(30)])).splitlines()
    lines[2] = lines[2].replace("12.1", "#VALUE!")
    lines[4] = lines[4].replace(",N,", ',"N,')
    lines[6] += ",surplus"
    lines[8] = lines[0]
    lines[30] = lines[30][:-12]
    judged = judge_file(saved(tmp_path, "\n".join(lines)))
    assert judged.rules == dict.fromkeys([1, 3, 5, 7, 29], "unreadable")
    kept = [json.loads(it)["unreadable_line"] for it in judged.quarantine["original"]]
    assert kept == [lines[at] for at in (2, 4, 6, 8, 30)]
    assert judged.audit.clean.total_cents == 25 * 1735


REFUSED = {
    "is empty": "\n\n",
    "is a web page": "<!DOCTYPE html><html>Access denied</html>",
    "is Parquet under another name": b"PAR1\x15\x04",
    "none of a trip file's columns": "name,age\nx,3\n",
    "lacks a column of pickup times": text(ROWS.drop(PICKUP)),
    "has both 'fare_amount' and 'Fare Amount'": text(
        ROWS.with_columns(pl.lit(1).alias("Fare Amount"))
    ),
    "a spreadsheet has dropped the date and hour": text(dates="%M:%S.0"),
    f"line 2 has 'Monday' in {PICKUP}, which is not a date and time": text(dates="%A"),
    "line 2 does not have the header's fields": text().replace("2.75\n", "2.75,1\n"),
    "dates with no time of day": text(dates="%Y-%m-%d"),
    "may be day or month first": text(
        ROWS.with_columns(TIMES.dt.offset_by("5mo")), "%d/%m/%Y %H:%M"
    ).replace("01/06", "07/06"),
    "may be UTC, or New York's clock": text(ROWS[1:], "%Y-%m-%dT%H:%M:%SZ"),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(tmp_path, cause):
    with pytest.raises(CityflowError, match=re.escape(cause)) as refusal:
        judge_file(saved(tmp_path, REFUSED[cause]))
    assert "trips.csv" in str(refusal.value)


def test_a_damaged_or_explosive_archive_is_refused(tmp_path):
    with pytest.raises(CityflowError, match="cut short"):
        judge_file(saved(tmp_path, gzip.compress(text().encode())[:-20], "a.csv.gz"))
    with pytest.raises(CityflowError, match="unpacks to over 200 times"):
        judge_file(saved(tmp_path, gzip.compress(text().encode() + b"\n" * 20_000_000), "a.csv.gz"))


cells = st.text('0123456789.,-+()$eE_" \t;\r\0é', max_size=7) | st.sampled_from(
    ["inf", "NaN", "1e400", '"1,5"']
)


@settings(max_examples=30)
@given(st.lists(cells, min_size=10, max_size=20))
def test_both_engines_count_any_damaged_amount_alike(tmp_path_factory, damage):
    header, *lines = text(frame([green(minute) for minute in range(200)])).splitlines()
    for at, cell in enumerate(damage):
        lines[at] = lines[at].replace("17.35", cell)
    judged = judge_file(saved(tmp_path_factory.mktemp("csv"), "\n".join([header, *lines])))
    assert judged.audit.clean.rows >= 200 - len(damage)


def test_a_zone_lookup_as_people_save_it(tmp_path):
    write_schematic(tmp_path)
    path = tmp_path / "taxi_zone_lookup.csv"
    expected, table = read_lookup(path), pl.read_csv(path).rename(str.upper)
    table = table.with_columns(pl.col("LOCATIONID") * 1.0, pl.col("BOROUGH").str.to_uppercase())
    resaved = "Taxi zones\r\n\r\n" + table.write_csv(separator=";", line_terminator=";\r\n;;;\r\n")
    assert read_lookup(saved(tmp_path, resaved.encode("utf-8-sig"))).equals(expected)
