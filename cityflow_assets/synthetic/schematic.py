"""A map of hexagons in the TLC's two formats, for when the real zone files are not at hand."""

import io
import zipfile
from collections import Counter
from pathlib import Path

from cityflow_assets.core.zones import facts

_MARK = "Schematic"
_ZIP_COMMENT = b"cityflow schematic zones"

# One letter is one tile; `_DISTRICTS` says which zones a letter stands for.
_MAP = """
                            X X X X X
                         X X X X X X X
                    u   X X X X X X X X
                 u u   X X X X X X X
                u u   X X X X X X X
               u u u   X X X X X X
              u u u   X X X
             u u u
            y y y y   Q Q L   Q Q
           y y y y   Q Q Q Q Q Q Q Q Q
          y y e e y   Q Q Q Q Q Q Q Q Q
           e e e e   Q Q Q Q Q Q Q Q Q
          c c c c c   Q Q Q Q Q Q Q Q Q
         c c c c c       Q Q Q Q Q Q Q Q
        c c c c c   B B   Q Q Q Q Q Q Q
       c c c c c   B B B B   Q Q Q Q Q
        c c c c c   B B B B   Q Q Q
       c c c c c   B B B B B B   Q J
N       c c c c   B B B B B B B
       c c c   B B B B B B B B
        c   B B B B B B B B
             B B B B B B B       Q
    S S S   B B B B B B B     Q Q
 S S S S S   B B B B B
S S S S S     B B B
 S S S S
S S S
"""
_DISTRICTS: dict[str, tuple[str, str, tuple[int, ...]]] = {
    "N": ("EWR", "EWR", (facts.NEWARK,)),
    "J": ("Queens", "Airports", (facts.JFK,)),
    "L": ("Queens", "Airports", (facts.LAGUARDIA,)),
    "c": ("Manhattan", "Yellow Zone", facts.CONGESTION_ZONES),
    "e": ("Manhattan", "Yellow Zone", facts.CONGESTION_EDGE_ZONES),
    "y": ("Manhattan", "Yellow Zone", (24, 103, 104, 105, 151, 194, 236, 238, 239, 262, 263)),
    "u": ("Manhattan", "Boro Zone", (
        128, 127, 243, 244, 120, 116, 152, 42, 153, 166, 41, 74, 75, 202,
    )),
    "X": ("Bronx", "Boro Zone", (
        3, 18, 20, 31, 32, 46, 47, 51, 58, 59, 60, 69, 78, 81, 94, 119, 126, 136, 147, 159, 167,
        168, 169, 174, 182, 183, 184, 185, 199, 200, 208, 212, 213, 220, 235, 240, 241, 242, 247,
        248, 250, 254, 259,
    )),
    "B": ("Brooklyn", "Boro Zone", (
        11, 14, 17, 21, 22, 25, 26, 29, 33, 34, 35, 36, 37, 39, 40, 49, 52, 54, 55, 61, 62, 63, 65,
        66, 67, 71, 72, 76, 77, 80, 85, 89, 91, 97, 106, 108, 111, 112, 123, 133, 149, 150, 154,
        155, 165, 177, 178, 181, 188, 189, 190, 195, 210, 217, 222, 225, 227, 228, 255, 256, 257,
    )),
    "Q": ("Queens", "Boro Zone", (
        2, 7, 8, 9, 10, 15, 16, 19, 27, 28, 30, 38, 53, 56, 57, 64, 70, 73, 82, 83, 86, 92, 93, 95,
        96, 98, 101, 102, 117, 121, 122, 124, 129, 130, 131, 134, 135, 139, 145, 146, 157, 160, 171,
        173, 175, 179, 180, 191, 192, 193, 196, 197, 198, 201, 203, 205, 207, 215, 216, 218, 219,
        223, 226, 252, 253, 258, 260,
    )),
    "S": ("Staten Island", "Boro Zone", (
        5, 6, 23, 44, 84, 99, 109, 110, 115, 118, 156, 172, 176, 187, 204, 206, 214, 221, 245, 251,
    )),
}  # fmt: skip
_AIRPORTS = {"N": "Newark Airport", "J": "JFK Airport", "L": "LaGuardia Airport"}

# New York Long Island state plane, in feet, like the TLC's file.
_EPSG = 2263
_WEST, _NORTH = 962_000, 268_000
_HALF_WIDTH, _HALF_SIDE = 2_400, 1_386
_CORNERS = ((0, 2), (1, 1), (1, -1), (0, -2), (-1, -1), (-1, 1), (0, 2))


def write_schematic(folder: Path) -> None:
    """Write both zone files into `folder`, the same bytes every time."""
    # Imported here so that `is_schematic` stays cheap.
    import pyproj
    import shapefile

    tiles = _tiles()
    lines = ['"LocationID","Borough","Zone","service_zone"']
    parts = {suffix: io.BytesIO() for suffix in ("shp", "shx", "dbf")}
    numbers: Counter[str] = Counter()
    with shapefile.Writer(shp=parts["shp"], shx=parts["shx"], dbf=parts["dbf"]) as writer:
        writer.field("OBJECTID", "N", 9)
        writer.field("zone", "C", 40)
        writer.field("LocationID", "N", 4)
        writer.field("borough", "C", 20)
        for zone, (letter, column, row) in sorted(tiles.items()):
            borough, service_zone, _ = _DISTRICTS[letter]
            numbers[borough] += letter not in _AIRPORTS
            name = f"{_MARK} {_AIRPORTS.get(letter, f'{borough} {numbers[borough]}')}"
            lines.append(f'{zone},"{borough}","{name}","{service_zone}"')
            writer.record(zone, name, zone, borough)
            ring = [
                (_WEST + (column + dx) * _HALF_WIDTH, _NORTH + (dy - 3 * row) * _HALF_SIDE)
                for dx, dy in _CORNERS
            ]
            writer.poly([ring])
    lines += ['264,"Unknown","N/A","N/A"', '265,"N/A","Outside of NYC","N/A"', ""]

    content = {suffix: part.getvalue() for suffix, part in parts.items()}
    # A dBase header holds the day on which it was written.
    content["dbf"] = content["dbf"][:1] + bytes([80, 1, 1]) + content["dbf"][4:]
    content["prj"] = pyproj.CRS.from_epsg(_EPSG).to_wkt("WKT1_ESRI").encode()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.comment = _ZIP_COMMENT
        for suffix, data in content.items():
            archive.writestr(zipfile.ZipInfo(f"taxi_zones.{suffix}"), data)

    folder.mkdir(parents=True, exist_ok=True)
    (folder / facts.LOOKUP_FILE).write_bytes("\n".join(lines).encode())
    (folder / facts.SHAPES_FILE).write_bytes(packed.getvalue())


def is_schematic(folder: Path) -> bool:
    """Whether either zone file in `folder` came from `write_schematic`."""
    marks = {facts.LOOKUP_FILE: f"{_MARK} Queens".encode(), facts.SHAPES_FILE: _ZIP_COMMENT}
    for name, mark in marks.items():
        if (path := folder / name).is_file():
            with path.open("rb") as file:
                file.seek(max(0, path.stat().st_size - 4096))
                if mark in file.read():
                    return True
    return False


def _tiles() -> dict[int, tuple[str, int, int]]:
    cells = [
        (letter, column, row)
        for row, line in enumerate(_MAP.strip("\n").splitlines())
        for column, letter in enumerate(line)
    ]
    return {
        zone: cell
        for letter, (_, _, zones) in _DISTRICTS.items()
        for zone, cell in zip(zones, [cell for cell in cells if cell[0] == letter], strict=True)
    }
