/** The taxi zones as a map, for any panel that draws one. */

import * as Plot from "@observablehq/plot";
import { geoPath, groups, median, select } from "d3";
import type { Feature, Geometry, Position } from "geojson";
import { Absent, fetchData, site, zoneOf } from "../site";
import { INK } from "./colour";
import { HALO } from "./plot";

export type Shape = Feature<Geometry, { lon: number; lat: number }> & { id: number };

/** A degree of longitude is this much of one of latitude in New York, so no projection is needed. */
const SQUEEZE = Math.cos((40.7 * Math.PI) / 180);

export const place = (lon: number, lat: number): [number, number] => [lon * SQUEEZE, lat];
export const centre = ({ properties }: Shape) => place(properties.lon, properties.lat);

function flatten(key: string, value: unknown): unknown {
  const isPoint = key !== "" && Array.isArray(value) && typeof value[0] === "number";
  return isPoint ? place(...(value as Position as [number, number])) : value;
}

let shapes: Promise<Shape[]> | undefined;

export function loadShapes(): Promise<Shape[]> {
  if (!site.map) throw new Absent("This release has no zone shapes to draw.");
  shapes ??= fetchData(site.map).then(
    async (response) => JSON.parse(await response.text(), flatten).features,
  );
  shapes.catch(() => {
    shapes = undefined;
  });
  return shapes;
}

/** Plot's options for a map that just holds the `framed` zones. */
export function frame(framed: Shape[], width: number, inset = 2): Plot.PlotOptions {
  const domain = { type: "FeatureCollection" as const, features: framed };
  const [[west, south], [east, north]] = geoPath().bounds(domain);
  const height = Math.min(540, Math.max(0.9, (north - south) / (east - west)) * width, 1.2 * width);
  return {
    width,
    height,
    margin: 0,
    marginTop: 0,
    marginBottom: 0,
    projection: { type: "reflect-y", domain, inset },
  };
}

export function zoneLayer(all: Shape[], fill: string | ((shape: Shape) => string)): Plot.Markish {
  return Plot.geo(all, { fill, stroke: "var(--paper)", strokeWidth: 0.5, className: "zones" });
}

export function boroughLabels(all: Shape[]): Plot.Markish {
  const named = groups(all, (it) => zoneOf(it.id)?.borough ?? "").filter(
    ([, own]) => own.length > 1,
  );
  const middle =
    (axis: 0 | 1) =>
    ([, own]: [string, Shape[]]) =>
      median(own, (it) => centre(it)[axis]);
  const text = ([name]: [string, Shape[]]) => name;
  const style = {
    ...HALO,
    strokeWidth: 3,
    strokeOpacity: 0.8,
    fill: INK,
    fontSize: 11,
    fontWeight: 600,
    pointerEvents: "none",
  };
  // Manhattan is too narrow for its name, which goes in the river to its west.
  const [aside, within] = [true, false].map((on) =>
    named.filter(([name]) => (name === "Manhattan") === on),
  );
  return [
    Plot.text(within, { x: middle(0), y: middle(1), text, ...style }),
    Plot.text(aside, {
      x: (it) => (middle(0)(it) ?? 0) - 0.028,
      y: middle(1),
      text,
      textAnchor: "end",
      ...style,
    }),
  ];
}

/** The zone that an element of `zoneLayer` draws. */
export function shapeAt(all: Shape[], target: Element): Shape | undefined {
  return target.closest(".zones") ? all[select<Element, number>(target).datum()] : undefined;
}

export const schematicNote = () =>
  site.is_schematic && "The map is schematic: one tile for each zone.";
