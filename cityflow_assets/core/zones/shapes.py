"""Zone outlines, from the TLC's zipped shapefile to longitude and latitude."""

import io
import struct
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pyproj
import shapefile
import shapely
from shapely.geometry.base import BaseGeometry

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.zones.facts import MAPPED_ZONES

Shapes = dict[int, BaseGeometry]

MAX_EXPANDED_MB = 100
_PARTS = (".shp", ".dbf", ".prj")
# In degrees, where 0.0001 is about 10 m: less than a pixel on a map of the whole city.
_SIMPLIFY = 0.0005
_SLIVER = 0.00002
_DECIMALS = 4


def read_shapes(zip_path: Path) -> Shapes:
    """The outline of each of zones 1 to 263."""
    shp, dbf, prj = _read_parts(zip_path)
    try:
        crs = pyproj.CRS.from_wkt(prj.decode("utf-8-sig", errors="replace"))
        project = pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True).transform
        with shapefile.Reader(
            shp=io.BytesIO(shp), dbf=io.BytesIO(dbf), encodingErrors="replace"
        ) as reader:
            records = [{k.lower(): v for k, v in r.as_dict().items()} for r in reader.records()]
            outlines = [shapely.geometry.shape(shape) for shape in reader.shapes()]
    except (
        pyproj.exceptions.ProjError,
        shapefile.ShapefileException,
        shapefile.GeoJSON_Error,
        struct.error,
        LookupError,
        ValueError,
    ) as error:
        raise CityflowError(f"The shapefile in {zip_path} cannot be read: {error}.") from error

    # Older copies repeat a LocationID where zones share a name; their OBJECTID is the true id.
    for field in ("locationid", "objectid"):
        ids = [record.get(field) for record in records]
        if len(ids) == len(outlines) == len(MAPPED_ZONES) and set(ids) == set(MAPPED_ZONES):
            moved = shapely.transform(outlines, project, interleaved=False)
            if not (np.abs(shapely.bounds(moved)) <= 180).all():
                raise CityflowError(f"The shapes in {zip_path} do not fit its .prj file.")
            valid = shapely.make_valid(moved, method="structure", keep_collapsed=False)
            return {zone: valid[ids.index(zone)] for zone in MAPPED_ZONES}
    raise CityflowError(f"{zip_path} must hold one shape for each of zones 1 to 263.")


def _read_parts(zip_path: Path) -> list[bytes]:
    try:
        with zipfile.ZipFile(zip_path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_EXPANDED_MB * 10**6:
                raise CityflowError(
                    f"{zip_path} would expand past {MAX_EXPANDED_MB} MB: the zone shapes take 2."
                )
            entries = {
                path: entry
                for entry in archive.infolist()
                if "__macosx" not in (path := PurePosixPath(entry.filename.lower())).parts
                and not path.name.startswith("._")
            }
            shp = next((path for path in entries if path.suffix == ".shp"), PurePosixPath("_"))
            parts = []
            for suffix in _PARTS:
                if (entry := entries.get(shp.with_suffix(suffix))) is None:
                    raise CityflowError(f"{zip_path} is not a whole shapefile: it has no {suffix}.")
                with archive.open(entry) as part:
                    # A bounded read, in case the directory understates the size.
                    parts.append(part.read(entry.file_size))
            return parts
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise CityflowError(f"{zip_path} cannot be read as a zip: {error}.") from error


def centroids(shapes: Shapes) -> dict[int, tuple[float, float]]:
    """A point inside each zone: its centre of mass, unless that falls in water or a neighbour."""
    points = {
        zone: shape.centroid if shape.contains(shape.centroid) else shape.representative_point()
        for zone, shape in shapes.items()
    }
    return {zone: (point.x, point.y) for zone, point in points.items()}


def to_geojson(shapes: Shapes) -> dict[str, Any]:
    """A small FeatureCollection for a map, with exterior rings clockwise as d3-geo expects."""
    # The TLC's neighbours overlap by slivers, and only exactly shared edges simplify alike.
    coverage = shapely.coverage_clean(list(shapes.values()), gap_width=_SLIVER)
    simple = shapely.coverage_simplify(coverage, _SIMPLIFY)
    # Orient last: rounding can flip a tiny ring, which d3 would draw as the rest of the globe.
    snapped = shapely.set_precision(simple, 10**-_DECIMALS)
    rounded = shapely.transform(snapped, lambda points: points.round(_DECIMALS))
    outlines = shapely.orient_polygons(rounded, exterior_cw=True)
    features = [
        {
            "type": "Feature",
            "id": zone,
            "properties": {"lon": round(lon, 5), "lat": round(lat, 5)},
            "geometry": shapely.geometry.mapping(outline),
        }
        for (zone, (lon, lat)), outline in zip(centroids(shapes).items(), outlines, strict=True)
    ]
    return {"type": "FeatureCollection", "features": features}
