import * as Plot from "@observablehq/plot";
import { extent, quantile } from "d3";
import type { Chart } from "../chart/card";
import { ACCENT, INK, legend, NONE, PAPER, serviceColour } from "../chart/colour";
import { loadShapes, place, schematicNote, zoneLayer } from "../chart/map";
import { plot } from "../chart/plot";
import { count } from "../format";
import { BIKES, kind, type Route, routes, type Station, stations } from "./bikes-rides";

const DRAWN = 300;
export const NO_RIDES = "No rides of this kind match these filters.";

const at = (it: Station) => place(it.longitude, it.latitude);

/** The box around all but the stray stations: a depot, or a test dock in another city. */
function corners(points: [number, number][]): [number, number][] {
  const [[west, east], [south, north]] = ([0, 1] as const).map((axis) => {
    const values = points.map((it) => it[axis]);
    const [low = 0, high = 0] = [0.05, 0.95].map((it) => quantile(values, it));
    const reach = (high - low) / 2 + 0.004;
    const [least = 0, most = 0] = extent(
      values.filter((it) => it > low - reach && it < high + reach),
    );
    return [least - 0.002, most + 0.002];
  }) as [[number, number], [number, number]];
  return [
    [west, south],
    [east, north],
  ];
}

export const stationMap: Chart<Station> = {
  id: "bike-map",
  title: "Stations, and the flows between them",
  subtitle: "A larger dot sends out more rides, and a thicker arc carries more.",
  half: true,
  height: 540,
  settings: [kind],
  empty: NO_RIDES,
  query: stations,
  async draw(rows, width, view, get) {
    const [shapes, busiest] = await Promise.all([
      loadShapes(),
      get<Route>(routes(view, DRAWN), "The routes"),
    ]);
    const flows = busiest
      .filter((it) => !it.is_round_trip && it.start_latitude !== null && it.end_latitude !== null)
      .slice(0, Math.max(40, rows.length / 5));
    const start = (it: Route) => place(it.start_longitude, it.start_latitude);
    const end = (it: Route) => place(it.end_longitude, it.end_latitude);
    const colour = serviceColour(BIKES);
    const dot = { x: (it: Station) => at(it)[0], y: (it: Station) => at(it)[1], r: "value" };
    const used = rows.filter((it) => it.value * 500 >= (rows[0]?.value ?? 0));
    const domain = { type: "MultiPoint" as const, coordinates: corners(used.map(at)) };
    const map = plot<Station>(
      {
        width,
        height: Math.min(520, 1.2 * width),
        marginTop: 0,
        marginBottom: 0,
        projection: { type: "reflect-y", clip: false, domain, inset: 8 },
        r: { range: [0, Math.min(10, 0.3 * (width / Math.sqrt(rows.length)))] },
        marks: [
          zoneLayer(shapes, NONE),
          Plot.dot(rows, {
            ...dot,
            fill: colour,
            fillOpacity: 0.8,
            stroke: PAPER,
            strokeWidth: 0.4,
          }),
          Plot.arrow(flows.toReversed(), {
            x1: (it) => start(it)[0],
            y1: (it) => start(it)[1],
            x2: (it) => end(it)[0],
            y2: (it) => end(it)[1],
            bend: 24,
            headLength: 0,
            stroke: ACCENT,
            strokeOpacity: 0.75,
            strokeWidth: (it: Route) => 0.3 + (3 * it.value) / (flows[0]?.value ?? 1),
          }),
          Plot.dot(rows, Plot.pointer({ ...dot, stroke: INK, strokeWidth: 2 })),
        ],
      },
      (it) => [it.station_name, `${count(it.value, "ride")} from here`],
    );
    map.classList.add("map");
    return [
      legend([
        ["Station", colour, "dot"],
        ["One of the busiest routes", ACCENT, "line"],
      ]),
      map,
    ];
  },
  notes: () => [
    "Only New York's land is drawn, so Jersey City and Hoboken have none.",
    schematicNote(),
  ],
};
