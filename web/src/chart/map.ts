/** The taxi zones as a map, for any panel that draws one. */

import * as Plot from "@observablehq/plot";
import { create, geoIdentity, geoPath, groups, median, select } from "d3";
import type { Feature, Geometry, Position } from "geojson";
import { Absent, fetchData, site, zoneOf } from "../site";
import { INK, MUTED, PAPER } from "./colour";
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
    projection: { type: "reflect-y", domain, inset, clip: false },
  };
}

const ORIGIN = place(-74, 40.7);
const UNITS = 10_000;
/** The fill of a zone with no figure, which no class of a scale can be taken for. */
export const HATCHED = "hatched";
let patterns = 0;
let outlines: SVGGElement | null = null;

/** Tracing 263 outlines is most of a map's cost, so they are traced once, then copied and scaled. */
export function zoneLayer(all: Shape[], fill: string | ((shape: Shape) => string)): Plot.Markish {
  if (!outlines) {
    const trace = geoPath(
      geoIdentity()
        .scale(UNITS)
        .translate([-ORIGIN[0] * UNITS, -ORIGIN[1] * UNITS]),
    ).digits(1);
    const layer = create<SVGGElement>("svg:g").attr("class", "zones");
    layer
      .selectAll("path")
      .data(all)
      .join("path")
      .attr("d", trace)
      .attr("data-zone", (it) => it.id);
    outlines = layer.node();
  }
  const render: Plot.RenderFunction = (_index, _scales, _values, _dimensions, { projection }) => {
    const layer = outlines?.cloneNode(true) as SVGGElement;
    const project = (coordinates: number[]) =>
      geoPath(projection).centroid({ type: "Point", coordinates });
    const [x, y] = project(ORIGIN);
    const scale = (project([ORIGIN[0] + 1, ORIGIN[1]])[0] - x) / UNITS;
    layer.setAttribute("transform", `translate(${x},${y}) scale(${scale},${-scale})`);
    if (typeof fill === "string") layer.setAttribute("fill", fill);
    else {
      const [id, size] = [`hatch-${++patterns}`, 4 / scale];
      for (const [i, shape] of all.entries())
        layer.children[i]?.setAttribute("fill", fill(shape).replace(HATCHED, `url(#${id})`));
      const pattern = select(layer).append("pattern").attr("id", id);
      pattern.attr("width", size).attr("height", size);
      pattern.attr("patternUnits", "userSpaceOnUse").attr("patternTransform", "rotate(-45)");
      for (const [colour, width] of [
        [PAPER, size],
        [MUTED, size / 8],
      ] as const)
        pattern.append("rect").attr("fill", colour).attr("width", width).attr("height", size);
    }
    return layer;
  };
  return render;
}

const whollyInFrame: Plot.RenderFunction = (index, scales, values, size, context, next) => {
  const within = (at: number, extent: number, room: number) => at > room && at < extent - room;
  const seen = index.filter(
    (i) => within(values.x?.[i], size.width, 38) && within(values.y?.[i], size.height, 10),
  );
  return next?.(seen, scales, values, size, context) ?? null;
};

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
    render: whollyInFrame,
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
  return all.find((it) => it.id === Number(target.getAttribute("data-zone")));
}

export const schematicNote = () =>
  site.is_schematic && "The map is schematic: one tile for each zone.";
