import json
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
import shapely

from cityflow_assets.core.errors import CityflowError
from cityflow_assets.core.zones import facts
from cityflow_assets.core.zones.lookup import read_lookup
from cityflow_assets.core.zones.shapes import MAX_EXPANDED_MB, centroids, read_shapes, to_geojson
from cityflow_assets.ingest.locate import Locator
from cityflow_assets.synthetic.schematic import is_schematic, write_schematic


@pytest.fixture(scope="module")
def schematic(tmp_path_factory):
    folder = tmp_path_factory.mktemp("zones")
    write_schematic(folder)
    return folder


@pytest.fixture(scope="module", params=["schematic", "real"])
def folder(request, schematic):
    real = request.param == "real"
    return request.getfixturevalue("real_data") / "tlc" if real else schematic


@pytest.fixture(scope="module")
def shapes(folder):
    return read_shapes(folder / facts.SHAPES_FILE)


def edited_lookup(schematic, tmp_path, old, new):
    text = (schematic / facts.LOOKUP_FILE).read_text()
    assert old in text
    (path := tmp_path / "lookup.csv").write_text(text.replace(old, new))
    return path


def repacked(schematic, tmp_path, edit):
    with zipfile.ZipFile(schematic / facts.SHAPES_FILE) as source:
        entries = {name: source.read(name) for name in source.namelist()}
    with zipfile.ZipFile(path := tmp_path / "zones.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in edit(entries).items():
            archive.writestr(name, data, compresslevel=1)
    return path


def plain_shapely(shapes, lon, lat):
    zones = np.full(len(lon), facts.OUTSIDE_ZONE)
    point, shape = shapely.STRtree(shapely.points(lon, lat)).query(
        list(shapes.values()), "intersects"
    )[::-1]
    np.minimum.at(zones, point, np.array(list(shapes))[shape])
    return zones


def test_lookup_has_every_zone_and_no_placeholder(folder):
    zones = read_lookup(folder / facts.LOOKUP_FILE)
    assert zones["zone_id"].dtype == pl.Int16
    assert zones["zone_id"].to_list() == list(range(1, 266))
    assert set(zones["borough"][:263]) == set(facts.BOROUGHS)
    assert zones.tail(2).rows() == [
        (264, "Unknown", "Unknown", None),
        (265, "Outside of NYC", "Outside of NYC", None),
    ]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            '"LocationID","Borough","Zone","service_zone"',
            "\ufefflocation id, BOROUGH ,zone,Service Zone",
        ),
        ('264,"Unknown","N/A","N/A"', '264,"Unknown","NV","N/A"\n'),
        ('265,"N/A","Outside of NYC","N/A"', '265,"Unknown","NA","NA"'),
    ],
)
def test_other_copies_of_the_lookup_read_alike(schematic, tmp_path, old, new):
    zones = read_lookup(edited_lookup(schematic, tmp_path, old, new))
    assert zones.equals(read_lookup(schematic / facts.LOOKUP_FILE))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("\n7,", "\n8,", "zone 8 is repeated"),
        ("\n7,", "\n700,", "zone 700 is out of range"),
        ("\n7,", "\nseven,", "no valid LocationID"),
        ('264,"Unknown","N/A","N/A"\n', "", "zone 264 is missing"),
        ('"Borough"', '"County"', "no Borough column"),
    ],
)
def test_a_wrong_lookup_is_refused(schematic, tmp_path, old, new, cause):
    with pytest.raises(CityflowError, match=cause):
        read_lookup(edited_lookup(schematic, tmp_path, old, new))


@pytest.mark.parametrize("read", [read_lookup, read_shapes])
@pytest.mark.parametrize("content", [None, b"", b"<html>Access denied</html>"])
def test_a_file_of_another_kind_is_refused_by_name(tmp_path, read, content):
    path = tmp_path / "download"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(CityflowError, match="download"):
        read(path)


def test_each_zone_has_a_shape_in_new_york_around_its_centroid(shapes):
    assert list(shapes) == list(range(1, 264))
    assert shapely.box(-74.3, 40.45, -73.65, 40.95).contains(
        shapely.GeometryCollection(list(shapes.values()))
    )
    points = centroids(shapes)
    assert all(shapely.contains_xy(shapes[zone], *point) for zone, point in points.items())
    assert points[facts.NEWARK][0] < points[161][0] < points[facts.JFK][0]
    assert points[facts.LAGUARDIA][1] > points[facts.JFK][1]


def test_shapes_are_found_in_a_subfolder_among_finder_files(schematic, tmp_path):
    def nest(entries):
        junk = {"__MACOSX/zones/taxi_zones.shp": b"junk", "zones/._taxi_zones.shp": b"junk"}
        return junk | {f"zones/{name.upper()}": data for name, data in entries.items()}

    expected = read_shapes(schematic / facts.SHAPES_FILE)
    assert read_shapes(repacked(schematic, tmp_path, nest)) == expected


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda e: {k: v for k, v in e.items() if not k.endswith(".prj")}, r"no \.prj"),
        (lambda e: {"readme.txt": b""}, r"no \.shp"),
        (lambda e: e | {"padding": bytes(MAX_EXPANDED_MB * 10**6)}, "expand past 100 MB"),
        (lambda e: e | {"taxi_zones.prj": b"feet"}, "cannot be read"),
        (lambda e: e | {"taxi_zones.shp": b"short"}, "cannot be read"),
        (lambda e: e | {"taxi_zones.dbf": e["taxi_zones.dbf"].replace(b" 263", b" 262")}, "each"),
    ],
)
def test_a_wrong_shapefile_is_refused(schematic, tmp_path, edit, cause):
    with pytest.raises(CityflowError, match=cause):
        read_shapes(repacked(schematic, tmp_path, edit))


def test_geojson_is_small_gapless_and_wound_for_d3(shapes):
    text = json.dumps(to_geojson(shapes), separators=(",", ":"))
    assert len(text) < 250_000
    features = json.loads(text)["features"]
    assert [feature["id"] for feature in features] == list(shapes)
    outlines = [shapely.geometry.shape(feature["geometry"]) for feature in features]
    assert shapely.coverage_is_valid(outlines)
    assert not any(part.exterior.is_ccw for part in shapely.get_parts(outlines))
    assert shapely.area(outlines) == pytest.approx(shapely.area(list(shapes.values())), rel=0.4)
    assert sum(shapely.area(outlines)) == pytest.approx(
        sum(shape.area for shape in shapes.values()), rel=0.01
    )


def test_locator_agrees_with_shapely_from_several_threads(shapes):
    rng = np.random.default_rng(1)
    anywhere = rng.uniform((-74.4, 40.4), (-73.6, 41.0), (40_000, 2))
    corners = rng.choice(shapely.get_coordinates(list(shapes.values())), 20_000)
    near_borders = corners + rng.normal(0, 2e-4, corners.shape)
    points = np.concatenate([anywhere, corners, near_borders])
    locator = Locator(shapes)
    with ThreadPoolExecutor(4) as pool:
        found = np.concatenate(list(pool.map(lambda p: locator.zones(*p.T), np.split(points, 8))))
    assert found.dtype == np.int16
    assert (found == plain_shapely(shapes, *points.T)).all()


def test_impossible_points_are_unknown_and_distant_ones_outside(shapes):
    lon = np.array([0, np.nan, -73.98, np.inf, 40.75, -75.16, -72.5])
    lat = np.array([0, 40.75, np.nan, 40.75, -73.98, 39.95, 41.5])
    locator = Locator(shapes)
    assert locator.zones(lon, lat).tolist() == [264] * 5 + [265] * 2
    assert locator.zones(lon[:0], lat[:0]).tolist() == []


def test_real_coordinates_are_located(real_data):
    shapes = read_shapes(real_data / "tlc" / facts.SHAPES_FILE)
    locator = Locator(shapes)
    trips = pl.read_csv(real_data / "samples" / "yellow_tripdata_2015-01.csv")
    for end in ("pickup", "dropoff"):
        lon, lat = trips[f"{end}_longitude"].to_numpy(), trips[f"{end}_latitude"].to_numpy()
        expected = np.where(lon == 0, 264, plain_shapely(shapes, lon, lat))
        assert (locator.zones(lon, lat) == expected).all()
    # JFK's terminals, and Governors Island, whose LocationID is wrong in this copy.
    landmarks = np.array([(-73.7822, 40.6446), (-74.0169, 40.6895)])
    assert locator.zones(*landmarks.T).tolist() == [facts.JFK, 105]


def test_schematic_is_repeatable_and_recognised_by_either_file(schematic, tmp_path):
    assert not is_schematic(tmp_path)
    write_schematic(tmp_path / "again")
    for name in (facts.LOOKUP_FILE, facts.SHAPES_FILE):
        assert (tmp_path / "again" / name).read_bytes() == (schematic / name).read_bytes()
        (alone := tmp_path / name).mkdir()
        shutil.copy(schematic / name, alone)
        assert is_schematic(alone)


def test_schematic_keeps_the_real_boroughs_but_no_real_name(schematic, real_data):
    real, ours = (read_lookup(f / facts.LOOKUP_FILE) for f in (real_data / "tlc", schematic))
    assert ours.drop("zone").equals(real.drop("zone"))
    assert ours["zone"][:263].str.starts_with("Schematic ").all()
    assert ours["zone"].is_unique().all()
    assert not is_schematic(real_data / "tlc")
