import * as Plot from "@observablehq/plot";
import { greatest, group, least, max, range, sum } from "d3";
import type { Chart } from "../chart/card";
import { ACCENT, INK, legend, MUTED, PAPER, ramp, serviceColour } from "../chart/colour";
import type { Panel } from "../chart/panel";
import { GRID, lines, plot, xAxis, yAxis, yGrid } from "../chart/plot";
import { type Answer, ask, askInOrder } from "../data/ask";
import { indent, refine } from "../data/query";
import { compact, dollars, fixed, hourName, inUnit, percent, portion, whole } from "../format";
import { Absent, serviceLabel } from "../site";
import type { View } from "../view";
import { routeLookup } from "./hours-route";
import { naiveTips, tipsByHour } from "./hours-tips";

const NO_DURATIONS = "No trips with a known duration match these filters.";
const LONGEST = 60;

const medians = (view: View) =>
  askInOrder(view, { metrics: ["median_duration_min"], by: ["hour"] });

interface Bin {
  hour: number;
  minutes: number;
  value: number;
  share_of_hour: number;
  median_min: number;
  coverage: number;
}

const spreads = (view: View) =>
  refine(
    ask(view, { metrics: ["trips"], by: ["hour", "duration_bin"] }),
    `select hour, duration_bin // 60 as minutes, answer.value,
  answer.value / sum(answer.value) over (partition by hour) as share_of_hour,
  middle.value as median_min, middle.coverage
from answer inner join (
  ${indent(medians(view).sql)}
) as middle using (hour)
where duration_bin is not null
order by 1, 2`,
  );

const durationsByHour: Chart<Bin> = {
  id: "durations",
  title: "How long trips take, hour by hour",
  subtitle: "Each ridge is the spread of trips that begin in that hour.",
  half: true,
  height: 480,
  empty: NO_DURATIONS,
  query: spreads,
  draw(rows, width) {
    const shown = rows.filter((it) => it.minutes < LONGEST);
    const rise = 2.4 / (max(shown, (it) => it.share_of_hour) ?? 1);
    const hours = [...group(rows, (it) => it.hour)];
    const ridges = hours.flatMap(([hour, bins]) =>
      range(LONGEST).map((minutes) => {
        const share = bins.find((it) => it.minutes === minutes)?.share_of_hour ?? 0;
        return { hour, x: minutes + 0.5, top: hour - share * rise };
      }),
    );
    const ridge = { x: "x", z: "hour", curve: "basis" } as const;
    const middles = hours
      .flatMap(([, bins]) => bins[0] ?? [])
      .filter((it) => it.median_min < LONGEST);
    const chart = plot<Bin>(
      {
        width,
        height: 460,
        marginLeft: 58,
        marginRight: 20,
        marginTop: 0,
        x: { domain: [0, LONGEST] },
        y: { domain: [23.4, -2.5] },
        marks: [
          Plot.gridX({ ...GRID, ticks: [15, 30, 45, 60] }),
          xAxis({ ticks: [0, 15, 30, 45, 60], tickFormat: (it: number) => `${it} min` }),
          yAxis({ ticks: range(0, 24, 3), tickFormat: hourName }),
          Plot.areaY(ridges, {
            ...ridge,
            y1: "hour",
            y2: "top",
            fill: "var(--ramp-2)",
            fillOpacity: 0.4,
          }),
          Plot.line(ridges, { ...ridge, y: "top", stroke: "var(--ramp-5)", strokeWidth: 0.9 }),
          Plot.dot(middles, {
            x: "median_min",
            y: "hour",
            fill: ACCENT,
            stroke: PAPER,
            strokeWidth: 1,
            r: 4,
          }),
          Plot.dot(
            shown,
            Plot.pointer({
              x: (it) => it.minutes + 0.5,
              y: (it) => it.hour - it.share_of_hour * rise,
              fill: INK,
              r: 3,
            }),
          ),
        ],
      },
      (it) => [
        `From ${hourName(it.hour)}`,
        `${percent(it.share_of_hour)} take ${it.minutes} to ${it.minutes + 1} minutes`,
        `Median: ${inUnit(it.median_min, "minutes")}`,
      ],
    );
    return [legend([["Median", ACCENT, "dot"]]), chart];
  },
  notes: (rows) => [
    `Not drawn: ${portion(sum(rows, (it) => (it.minutes < LONGEST ? 0 : it.value)) / sum(rows, (it) => it.value))} that took an hour or more.`,
  ],
};

type Cell = { distance_bin: number | null; fare_bin: number | null; value: number; share: number };

const [MILES, FARE, MILE_STEP, FARE_STEP] = [20, 100, 0.5, 2.5];
const isDrawn = (it: Cell) => (it.distance_bin ?? MILES) < MILES && (it.fare_bin ?? FARE) < FARE;

const faresByDistance: Chart<Cell> = {
  id: "fare-distance",
  title: "What distance costs",
  subtitle: "Fare against distance, before fees, tolls and tips.",
  half: true,
  height: 480,
  empty: "No trips with a known fare and distance match these filters.",
  query: (view) =>
    refine(
      ask(view, { metrics: ["trips"], by: ["distance_bin", "fare_bin"] }),
      `select distance_bin, fare_bin, value, share
from (select *, value / sum(value) over () as share from answer)
where distance_bin is not null and fare_bin is not null
order by 1, 2`,
    ),
  draw(rows, width) {
    const cells = rows.filter(isDrawn);
    const most = max(cells, (it) => it.value) ?? 1;
    const thirds = range(1, 20).map((i) => (i % 2 ? 3 : 1) * 10 ** Math.floor(i / 2));
    const scale = ramp(thirds.filter((it) => it < most).slice(-6));
    const box = {
      x1: "distance_bin",
      x2: (it: Cell) => (it.distance_bin ?? 0) + MILE_STEP,
      y1: "fare_bin",
      y2: (it: Cell) => (it.fare_bin ?? 0) + FARE_STEP,
    };
    const chart = plot<Cell>(
      {
        width,
        height: Math.min(440, width),
        marginLeft: 42,
        marginRight: 24,
        x: { domain: [0, MILES] },
        y: { domain: [0, FARE] },
        marks: [
          yGrid((it) => dollars(it, 0), 5),
          xAxis({ ticks: 4, tickFormat: (it: number) => `${it} mi` }),
          Plot.rect(cells, {
            ...box,
            fill: (it) => scale.colour(it.value),
            shapeRendering: "crispEdges",
          }),
          Plot.ruleY([0], { stroke: MUTED }),
          Plot.rect(cells, Plot.pointer({ ...box, stroke: INK, strokeWidth: 1.5 })),
        ],
      },
      (it) => [
        `${fixed(it.distance_bin, 1)} to ${fixed(box.x2(it), 1)} miles`,
        `${dollars(it.fare_bin)} to ${dollars(box.y2(it))}`,
        `${whole(it.value)} trips`,
      ],
    );
    return [scale.legend("Trips", compact), chart];
  },
  notes: (rows) => [
    `Shows ${portion(
      Math.min(
        1,
        sum(rows.filter(isDrawn), (it) => it.share),
      ),
    )} of trips. The rest are off the scales, or lack a fare or a distance.`,
  ],
};

const costByHour: Chart<Answer<{ service: string; hour: number }>> = {
  id: "cost-by-hour",
  title: "What a trip costs through the day",
  subtitle: "The mean total, with fees, tolls and recorded tips.",
  half: true,
  empty: "No trips with a known total match these filters.",
  query: (view) => askInOrder(view, { metrics: ["mean_total"], by: ["service", "hour"] }),
  draw(rows, width) {
    const points = rows.map((it) => ({ series: it.service, at: it.hour, value: it.value }));
    return lines(points, width, {
      name: serviceLabel,
      colour: serviceColour,
      tick: (it) => dollars(it, 0),
      format: dollars,
    });
  },
};

export const hours: Panel = {
  id: "hours",
  label: "Time and cost",
  question: "How do trips differ by hour, and what does that cost the rider?",
  charts: [durationsByHour, faresByDistance, costByHour, tipsByHour, naiveTips, routeLookup],
  async answer(view, get) {
    const [times, costs] = await Promise.all([
      get<Bin>(spreads(view), "The minutes"),
      get<Answer<{ hour: number }>>(
        ask(view, { metrics: ["mean_total"], by: ["hour"] }),
        "The dollars",
      ),
    ]);
    const priced = costs.filter((it) => it.value !== null);
    const [quick, slow] = [least, greatest].map((end) => end(times, (it) => it.median_min));
    const [cheap, dear] = [least, greatest].map((end) => end(priced, (it) => it.value));
    if (!quick || !slow) throw new Absent(NO_DURATIONS);
    const time = `The median trip takes ${fixed(quick.median_min)} minutes at ${hourName(quick.hour)} and ${fixed(slow.median_min)} at ${hourName(slow.hour)}`;
    if (!cheap || !dear) return time;
    return `${time}, and where a total is recorded the average rider pays from ${dollars(cheap.value)} at ${hourName(cheap.hour)} to ${dollars(dear.value)} at ${hourName(dear.hour)}`;
  },
};
