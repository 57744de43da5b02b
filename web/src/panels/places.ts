import * as Plot from "@observablehq/plot";
import type { Chart } from "../chart/card";
import { ACCENT, INK, MUTED, PAPER } from "../chart/colour";
import type { Panel } from "../chart/panel";
import { HALO, plot, xAxis, yGrid } from "../chart/plot";
import { ask } from "../data/ask";
import { refine, without } from "../data/query";
import { count, percent, whole } from "../format";
import { Absent, zoneName } from "../site";
import type { View } from "../view";
import { comparisons } from "./places-comparisons";
import { topFlows } from "./places-flows";
import { zoneMap } from "./places-map";

export interface Ranked {
  rank: number;
  zone_id: number;
  zone: string;
  value: number;
  share: number;
  running_share: number;
}

export const ranking = (view: View) =>
  refine(
    ask(without(view, "zone"), { metrics: ["trips"], by: ["pickup_zone"] }),
    `select row_number() over busiest as rank, zone_id, zone, value,
  value / sum(value) over () as share,
  sum(value) over busiest / sum(value) over () as running_share
from answer inner join dim_zone on zone_id = pickup_zone
where is_mapped
window busiest as (order by value desc, zone_id)
order by rank`,
  );

const NONE_MAPPED = "No trips under these filters begin in a mapped zone.";

const reaching = (rows: Ranked[], share: number) => rows.find((it) => it.running_share >= share);

const concentration: Chart<Ranked> = {
  id: "concentration",
  title: "How few zones make up most pickups",
  subtitle: "Running share of pickups, from the busiest zone down.",
  half: true,
  empty: NONE_MAPPED,
  query: ranking,
  draw(rows, width, view) {
    const at = { x: "rank", y: "running_share" };
    const curve = [{ rank: 0, running_share: 0 }, ...rows];
    const marked = [...new Set([0.5, 0.8].flatMap((it) => reaching(rows, it) ?? []))];
    const label = (it: Ranked) => `${count(it.rank, "zone")}: ${percent(it.running_share, 0)}`;
    const chart = plot<Ranked>(
      {
        width,
        height: 340,
        marginLeft: 42,
        marginRight: 16,
        marginBottom: 42,
        y: { domain: [0, 1] },
        marks: [
          yGrid((it) => percent(it, 0), 5),
          xAxis({
            ticks: 5,
            tickFormat: (it: number) => (it % 1 ? "" : whole(it)),
            label: "Zones, busiest first",
            labelAnchor: "center",
            labelArrow: "none",
          }),
          Plot.areaY(curve, { ...at, fill: ACCENT, fillOpacity: 0.08 }),
          Plot.line(
            [
              [0, 0],
              [rows.length, 1],
            ],
            { stroke: MUTED, strokeWidth: 1, strokeDasharray: "2 3" },
          ),
          Plot.text([[rows.length * 0.27, 0.23]], {
            text: ["If all were as busy"],
            textAnchor: "start",
            fill: MUTED,
          }),
          Plot.line(curve, { ...at, stroke: ACCENT, strokeWidth: 2 }),
          Plot.dot(marked, { ...at, fill: ACCENT, stroke: PAPER, r: 4.5 }),
          Plot.text(marked, {
            ...at,
            text: label,
            textAnchor: "start",
            dx: 9,
            dy: 7,
            fontWeight: 600,
            fill: INK,
            ...HALO,
          }),
          Plot.dot(
            rows.filter((it) => it.zone_id === view.zone),
            { ...at, stroke: INK, r: 6 },
          ),
          Plot.dot(rows, Plot.pointerX({ ...at, fill: INK, r: 4 })),
        ],
      },
      (it) => [
        `${it.rank}. ${it.zone}`,
        `${whole(it.value)} pickups, or ${percent(it.share)}`,
        `With all busier zones: ${percent(it.running_share)}`,
      ],
    );
    return [chart];
  },
  notes: (_, view) => [
    "Of pickups in a mapped zone.",
    view.zone !== undefined && `All zones are shown, with ${zoneName(view.zone)} ringed.`,
  ],
};

export const places: Panel = {
  id: "places",
  label: "Places",
  question: "Where do trips start and end, and how concentrated is that?",
  charts: [zoneMap, topFlows, concentration, comparisons],
  async answer(view, get) {
    const rows = await get<Ranked>(ranking(view));
    const [first, half] = [rows[0], reaching(rows, 0.5)];
    if (!first || !half) throw new Absent(NONE_MAPPED);
    const own = rows.find((it) => it.zone_id === view.zone);
    if (own)
      return `${own.zone} is number ${own.rank} of ${count(rows.length, "zone")}, with ${percent(own.share)} of their pickups`;
    if (view.zone !== undefined)
      return `${zoneName(view.zone)} is not among the ${count(rows.length, "mapped zone")} with pickups`;
    if (half.rank === 1)
      return `${first.zone} alone has ${percent(first.share, 0)} of the pickups in ${count(rows.length, "zone")}`;
    return `Half of all pickups come from just ${half.rank} of ${count(rows.length, "zone")}, led by ${first.zone} with ${percent(first.share)}`;
  },
};
