"""The zones' shapes as GeoJSON, with their names and any metrics, for a mapping tool."""

import json
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.home.paths import Home
from cityflow_assets.home.release import usable_release
from cityflow_assets.query.answers import answer, select_answer
from cityflow_assets.query.export import replacing_file
from cityflow_assets.warehouse.metrics.catalogue import Catalogue
from cityflow_assets.warehouse.metrics.query import Question


def _is_export(path: Path) -> bool:
    with suppress(ValueError, TypeError):
        return "cityflow" in json.loads(path.read_bytes())
    return False


def _records(rows: duckdb.DuckDBPyRelation) -> dict[int, dict[str, Any]]:
    """By their first column."""
    return {row[0]: dict(zip(rows.columns, row, strict=True)) for row in rows.fetchall()}


def _figures(
    db: duckdb.DuckDBPyConnection, catalogue: Catalogue, question: Question
) -> tuple[dict[int, dict[str, Any]], dict[str, Any]]:
    """Each zone's figures, and those of a zone with no trips."""
    [end] = question.by
    rows = select_answer(db, catalogue, question, for_people=True).rows
    found = _records(rows)
    empty = dict.fromkeys(name for name in rows.columns if name not in (end, f"{end}_name"))
    for name in question.metrics:
        is_total = catalogue.metrics[name].kind in ("sum", "per_day")
        if is_total and any(it[name] is not None for it in found.values()):
            empty |= dict.fromkeys({name, f"{name}_before"} & empty.keys(), 0)
    return {zone: {name: it[name] for name in empty} for zone, it in found.items()}, empty


def _anticlockwise(geometry: dict[str, Any]) -> dict[str, Any]:
    """The dashboard's rings run the other way from the standard's."""
    is_one = geometry["type"] == "Polygon"
    polygons = [geometry["coordinates"]] if is_one else geometry["coordinates"]
    turned = [[ring[::-1] for ring in polygon] for polygon in polygons]
    return geometry | {"coordinates": turned[0] if is_one else turned}


def export_zones(
    home: Home,
    db: duckdb.DuckDBPyConnection,
    catalogue: Catalogue,
    question: Question | None,
    vs: str | None,
    path: Path,
) -> list[str]:
    """Returns what a reader should know about the figures."""
    release = usable_release(home)
    if not (maps := list(release.folder(home).glob("site/data/map-*.json"))):
        raise CityflowError("This release has no zone shapes: build with --zones.")
    if question and question.by not in (["pickup_zone"], ["dropoff_zone"]):
        raise CityflowError("Zones are exported by pickup_zone or by dropoff_zone.")
    remarks = answer(db, catalogue, question, vs) if question else []
    figures, empty = _figures(db, catalogue, question) if question else ({}, {})
    zones = _records(db.sql("select zone_id, zone, borough, service_zone from dim_zone"))
    marked = {"is_synthetic": True} if release.synthetic else {}
    features = [
        it
        | {"properties": zones[it["id"]] | figures.get(it["id"], empty) | marked}
        | {"geometry": _anticlockwise(it["geometry"])}
        for it in json.loads(maps[0].read_bytes())["features"]
    ]
    if off_map := sorted(figures.keys() - {it["id"] for it in features}):
        names = " and ".join(f"{zone} ({zones[zone]['zone']})" for zone in off_map)
        remarks.append(f"Left out, for lack of a shape: zone {names}.")
    about = {"release": release.id or release.name, "citation": release.citation, "notes": remarks}
    collection = {"type": "FeatureCollection", "cityflow": about, "features": features}
    with replacing_file(home, path, lambda: _is_export(path)) as draft:
        draft.write_text(json.dumps(collection, separators=(",", ":"), default=Decimal.__float__))
    return remarks
