import * as Plot from "@observablehq/plot";
import type { Chart } from "../chart/card";
import { ACCENT, INK, NONE, PAPER } from "../chart/colour";
import { boroughLabels, centre, frame, loadShapes, schematicNote, zoneLayer } from "../chart/map";
import { bars, plot } from "../chart/plot";
import { table } from "../chart/table";
import { ask } from "../data/ask";
import { refine } from "../data/query";
import { whole } from "../format";
import type { View } from "../view";

export interface Flow {
  pickup_zone: number;
  dropoff_zone: number;
  start_name: string;
  end_name: string;
  value: number;
}

const DRAWN = 25;
const LISTED = 5;

export const busiestFlows = (view: View, to?: number) =>
  refine(
    ask(view, {
      metrics: ["trips"],
      by: ["pickup_zone", "dropoff_zone"],
      only: to ? { dropoff_zone: to } : {},
    }),
    `select pickup_zone, dropoff_zone, starts.zone as start_name, ends.zone as end_name, value
from (
  select * from answer
  where pickup_zone <> dropoff_zone and greatest(pickup_zone, dropoff_zone) < 264
  order by value desc, pickup_zone, dropoff_zone
  limit ${DRAWN}
)
inner join dim_zone as starts on starts.zone_id = pickup_zone
inner join dim_zone as ends on ends.zone_id = dropoff_zone
order by value desc, pickup_zone, dropoff_zone`,
  );

const route = (flow: Flow) => `${flow.start_name} to ${flow.end_name}`;

export const topFlows: Chart<Flow> = {
  id: "top-flows",
  title: "The busiest routes",
  subtitle: `The top ${DRAWN} between two zones. A thicker arc carries more trips.`,
  half: true,
  height: 600,
  empty: "No trips between two mapped zones match these filters.",
  query: (view) => busiestFlows(view),
  async draw(rows, width) {
    const shapes = await loadShapes();
    const points = new Map(shapes.map((it) => [it.id, centre(it)]));
    const ends = shapes.filter(({ id }) =>
      rows.some((it) => it.pickup_zone === id || it.dropoff_zone === id),
    );
    const at = (end: "pickup_zone" | "dropoff_zone", axis: 0 | 1) => (flow: Flow) =>
      points.get(flow[end])?.[axis] ?? 0;
    const [x1, y1, x2, y2] = [
      at("pickup_zone", 0),
      at("pickup_zone", 1),
      at("dropoff_zone", 0),
      at("dropoff_zone", 1),
    ];
    const most = rows[0]?.value ?? 1;
    const arc = {
      x1,
      y1,
      x2,
      y2,
      bend: 28,
      headLength: 4,
      insetEnd: 4,
      strokeWidth: (it: Flow) => 0.6 + (5 * it.value) / most,
    };
    // The middle of an arc lies off its chord, on the side that it bends to.
    const px = (it: Flow) => (x1(it) + x2(it)) / 2 - (y2(it) - y1(it)) / 8;
    const py = (it: Flow) => (y1(it) + y2(it)) / 2 + (x2(it) - x1(it)) / 8;
    const map = plot<Flow>(
      {
        ...frame(ends, width, 36),
        height: Math.min(430, width),
        marks: [
          zoneLayer(shapes, NONE),
          boroughLabels(shapes),
          Plot.arrow(rows.toReversed(), { ...arc, stroke: ACCENT, strokeOpacity: 0.72 }),
          Plot.dot(ends.map(centre), { r: 2.5, fill: INK, stroke: PAPER, strokeWidth: 1 }),
          Plot.arrow(rows, Plot.pointer({ ...arc, px, py, stroke: INK })),
        ],
      },
      (it) => [route(it), `${whole(it.value)} trips`],
    );
    map.classList.add("map");
    const top = rows.slice(0, LISTED);
    return [
      map,
      table(top, [
        { label: "Route", cell: route },
        {
          label: "Trips",
          cell: bars(
            top,
            (it) => it.value,
            whole,
            () => ACCENT,
          ),
        },
      ]),
    ];
  },
  notes: () => [
    "Trips within one zone, or with an end off the map, are left out.",
    schematicNote(),
  ],
};
