"""Coordinates to zone ids, for the years before the TLC published zones."""

import threading

import numpy as np
import shapely
from numpy.typing import NDArray

from cityflow_assets.core.zones.facts import OUTSIDE_ZONE, UNKNOWN_ZONE
from cityflow_assets.core.zones.shapes import Shapes

Floats = NDArray[np.float64]

# West, south, east, north. A point beyond these is a GPS fault, not a long trip.
REGION = (-80.0, 38.0, -69.0, 44.0)
_CELLS = 4096
_BORDER = 0
_BATCH = 1 << 18


class Locator:
    """Exact point-in-polygon. A point on a border, or in an overlap, gets the lowest id.

    A raster answers for every cell that no border crosses, which leaves few points to test.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._ids = sorted(shapes)
        outlines = [shapes[zone] for zone in self._ids]
        self._wkb = shapely.to_wkb(outlines)
        self._bounds = shapely.bounds(outlines)
        self._local = threading.local()

        west, south, east, north = shapely.total_bounds(outlines)
        self._step = max(east - west, north - south) / (_CELLS - 5)
        # The margin keeps the outer cells empty, so that points beyond them can be clipped in.
        self._west, self._south = west - 2.5 * self._step, south - 2.5 * self._step

        rings = shapely.get_parts(shapely.boundary(outlines))
        dense = shapely.segmentize(rings, 0.99 * self._step)
        points, ring = shapely.get_coordinates(dense, return_index=True)
        column, row = self._cell(points[:, 0], points[:, 1])
        border = np.zeros((_CELLS, _CELLS), bool)
        border[row, column] = True
        # A segment shorter than a cell stays within the box of its two ends' cells.
        joined = np.flatnonzero(ring[1:] == ring[:-1])
        border[row[joined], column[joined + 1]] = border[row[joined + 1], column[joined]] = True

        # Cells between two borders of a row are all in one zone, so one test serves the run.
        flat = border.ravel()
        starts = np.flatnonzero(np.r_[True, flat[1:] != flat[:-1]])
        values = np.full(len(starts), _BORDER, np.int16)
        clear = ~flat[starts]
        row, column = np.divmod(starts[clear], _CELLS)
        values[clear] = self._exact(
            self._west + (column + 0.5) * self._step, self._south + (row + 0.5) * self._step
        )
        self._raster = np.repeat(values, np.diff(starts, append=flat.size))

    def zones(self, lon: Floats, lat: Floats) -> NDArray[np.int16]:
        """Each point's zone: 264 if it is missing or impossible, 265 if it is in no zone."""
        west, south, east, north = REGION
        zones = np.full(len(lon), UNKNOWN_ZONE, np.int16)
        for start in range(0, len(lon), _BATCH):
            batch = slice(start, start + _BATCH)
            x, y = np.asarray(lon[batch], np.float64), np.asarray(lat[batch], np.float64)
            plausible = (x >= west) & (x <= east) & (y >= south) & (y <= north)
            x, y = x[plausible], y[plausible]
            column, row = self._cell(x, y)
            found = self._raster[row * _CELLS + column]
            unsure = np.flatnonzero(found == _BORDER)
            found[unsure] = self._exact(x[unsure], y[unsure])
            zones[batch][plausible] = found
        return zones

    def _cell(self, x: Floats, y: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        column = ((x - self._west) / self._step).clip(0, _CELLS - 1)
        row = ((y - self._south) / self._step).clip(0, _CELLS - 1)
        return column.astype(np.intp), row.astype(np.intp)

    def _exact(self, x: Floats, y: Floats) -> NDArray[np.int16]:
        # GEOS indexes a prepared shape on first use, unguarded, so each thread has its own.
        if not hasattr(self._local, "outlines"):
            self._local.outlines = shapely.from_wkb(self._wkb)
            shapely.prepare(self._local.outlines)
        order = np.argsort(x)
        x, y = x[order], y[order]
        found = np.full(len(x), OUTSIDE_ZONE, np.int16)
        for zone, outline, (west, south, east, north) in zip(
            self._ids, self._local.outlines, self._bounds, strict=True
        ):
            strip = slice(x.searchsorted(west), x.searchsorted(east, "right"))
            near = (y[strip] >= south) & (y[strip] <= north) & (found[strip] == OUTSIDE_ZONE)
            index = strip.start + np.flatnonzero(near)
            found[index[shapely.intersects_xy(outline, x[index], y[index])]] = zone
        zones = np.empty_like(found)
        zones[order] = found
        return zones
