/** A figure for each zone, as colour on the map. */

import * as Plot from "@observablehq/plot";
import type { Child } from "../dom";
import { count } from "../format";
import { zoneName, zoneOf } from "../site";
import { INK, MUTED, rankedRamp } from "./colour";
import { boroughLabels, frame, HATCHED, loadShapes, shapeAt, zoneLayer } from "./map";
import { type Lines, withTooltip } from "./tooltip";

/** A mean or a share of fewer trips than this is mostly noise. */
export const FEWEST = 30;

export interface ZoneFigure {
  zone_id: number;
  value: number | null;
  /** The trips that a ratio rests on. */
  sample?: number | null;
}

interface Style<R> {
  label: string;
  tick(value: number): string;
  tip(row: R): Lines;
  pick(zone: number): void;
  /** A borough to fill the frame, and a zone to outline. */
  borough?: string;
  zone?: number;
}

export const hasEnough = (row: { sample?: number | null }) =>
  row.sample === undefined || (row.sample ?? 0) >= FEWEST;

export async function choropleth<R extends ZoneFigure>(
  rows: R[],
  width: number,
  { label, tick, tip, pick, borough, zone }: Style<R>,
): Promise<Child[]> {
  const shapes = await loadShapes();
  const isGuarded = rows.some((it) => it.sample !== undefined);
  const byZone = new Map(rows.map((it) => [it.zone_id, it]));
  const shown = (id: number) => {
    const row = byZone.get(id);
    return row && hasEnough(row) ? row.value : null;
  };
  const scale = rankedRamp(
    shapes.flatMap((it) => shown(it.id) ?? []),
    !isGuarded,
  );
  const near = shapes.filter((it) => zoneOf(it.id)?.borough === borough);
  const map = Plot.plot({
    ...frame(near.length > 1 ? near : shapes, width),
    color: { type: "identity" },
    marks: [
      zoneLayer(shapes, ({ id }) => (shown(id) === null ? HATCHED : scale.colour(shown(id)))),
      boroughLabels(shapes),
      Plot.geo(
        shapes.filter((it) => it.id === zone),
        { stroke: INK, strokeWidth: 2.5, pointerEvents: "none" },
      ),
    ],
  });
  map.setAttribute("role", "img");
  map.classList.add("map", "pickable");
  map.addEventListener("click", ({ target }) => {
    const id = shapeAt(shapes, target as Element)?.id;
    if (id) pick(id);
  });
  withTooltip(map, (target) => {
    const id = shapeAt(shapes, target)?.id;
    if (!id) return undefined;
    const row = byZone.get(id);
    const sample = row?.sample !== undefined && `From ${count(row.sample ?? 0, "trip")}`;
    return [zoneName(id), zoneOf(id)?.borough, ...(row ? tip(row) : ["No trips"]), sample];
  });
  const blank = isGuarded ? `Under ${FEWEST} trips, or unknown` : "None";
  return [scale.legend(label, tick, [blank, MUTED, "hatched"]), map];
}
