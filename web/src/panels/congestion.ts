import * as Plot from "@observablehq/plot";
import { greatest, group } from "d3";
import type { Chart } from "../chart/card";
import { ACCENT, INK, legend, MUTED, PAPER } from "../chart/colour";
import type { Panel } from "../chart/panel";
import { GRID, HALO, plot, xAxis, yAxis } from "../chart/plot";
import { read } from "../data/query";
import { interval, inUnit, percent, signed } from "../format";
import { Absent, metricOf, serviceLabel } from "../site";
import type { View } from "../view";

interface Effect {
  service: string;
  congestion_flow: string;
  period: "pricing" | "placebo";
  value: number | null;
  low: number | null;
  high: number | null;
  value_before: number | null;
  value_after: number | null;
  prior_value_before: number | null;
  prior_value_after: number | null;
  absent_reason: string | null;
}

const FLOWS: Record<string, string> = {
  within: "Within the zone",
  into: "Into it",
  out_of: "Out of it",
  away: "Away from it",
};
const PLACES: Record<string, string> = {
  within: "within",
  into: "into",
  out_of: "out of",
  away: "away from",
};
const NO_ESTIMATE = "There is no estimate for these services.";

const effects = (view: View, metric: string) =>
  read(
    view,
    "congestion_effects",
    { service: "service" },
    (
      from,
    ) => `select service, congestion_flow, period, relative_change as value, relative_change_low as low,
  relative_change_high as high, value_before, value_after, prior_value_before, prior_value_after,
  absent_reason
from ${from}
  and metric = '${metric}'
order by all`,
  );

const reasons = (rows: Effect[]) => [...new Set(rows.flatMap((it) => it.absent_reason ?? []))];
/** A reason's opening words, if they fit in a row of the chart. The table has it in full. */
const brief = (reason?: string | null) => reason?.match(/^([^:]{1,24}):/)?.[1];
const isPricing = (it: Effect) => it.period === "pricing";

function forest(id: string, metric: string, title: string): Chart<Effect> {
  return {
    id,
    title,
    subtitle:
      "Change across Jan 5, 2025, beyond the change across the same weeks a year earlier. The zone is the tolled part of Manhattan, south of and including 60th Street.",
    half: true,
    hasData(rows) {
      if (rows.every((it) => it.value === null)) throw new Absent(reasons(rows)[0] ?? NO_ESTIMATE);
      return true;
    },
    query: (view) => effects(view, metric),
    draw(rows, width, view) {
      const known = rows.filter((it) => it.value !== null);
      const services = view.services.filter((service) =>
        known.some((it) => it.service === service),
      );
      const flows = Object.keys(FLOWS);
      const line = (service: string, flow: string) =>
        services.indexOf(service) * 5 + flows.indexOf(flow) + 1;
      const y = (it: Effect) =>
        line(it.service, it.congestion_flow) + (isPricing(it) ? -0.15 : 0.2);
      const colour = (it: Effect) => (isPricing(it) ? ACCENT : MUTED);
      const slots = services.flatMap((service) => flows.map((flow) => ({ service, flow })));
      const blank = slots.filter(
        ({ service, flow }) =>
          !known.some((it) => it.service === service && it.congestion_flow === flow),
      );
      const { unit } = metricOf(metric);
      const chart = plot<Effect>(
        {
          width,
          height: services.length * 5 * 30 + 28,
          marginLeft: 104,
          marginRight: 18,
          marginTop: 0,
          x: { nice: 4 },
          y: { domain: [services.length * 5 - 0.4, -0.5] },
          marks: [
            Plot.gridX({ ...GRID, ticks: 4 }),
            xAxis({
              ticks: 4,
              tickFormat: (it: number) => signed(it, Math.round(it * 1000) % 10 ? 1 : 0),
            }),
            yAxis({
              ticks: slots.map((it) => line(it.service, it.flow)),
              tickFormat: (it: number) => FLOWS[flows[(it % 5) - 1] ?? ""],
            }),
            Plot.ruleX([0], { stroke: INK }),
            Plot.text(services, {
              y: (_, i) => i * 5 + 0.1,
              text: serviceLabel,
              frameAnchor: "left",
              dx: -104,
              fontWeight: 700,
              fill: INK,
              ...HALO,
            }),
            Plot.text(blank, {
              y: (it) => line(it.service, it.flow),
              text: (it) =>
                brief(
                  rows.find((row) => row.service === it.service && row.congestion_flow === it.flow)
                    ?.absent_reason,
                ) ?? "No estimate",
              frameAnchor: "left",
              dx: 4,
              fill: MUTED,
              ...HALO,
            }),
            Plot.ruleY(known, {
              y,
              x1: "low",
              x2: "high",
              stroke: colour,
              strokeWidth: (it) => (isPricing(it) ? 2 : 1),
            }),
            Plot.dot(known, {
              x: "value",
              y,
              r: 3.5,
              stroke: colour,
              fill: (it) => (isPricing(it) ? ACCENT : PAPER),
            }),
            Plot.dot(known, Plot.pointer({ x: "value", y, r: 6, stroke: INK })),
          ],
        },
        (it) => [
          `${serviceLabel(it.service)}, ${PLACES[it.congestion_flow]} the zone`,
          `${isPricing(it) ? "Pricing" : "Placebo"}: ${signed(it.value)}`,
          interval(it, signed),
          `That year: ${inUnit(it.value_before, unit)} before, ${inUnit(it.value_after, unit)} after`,
          `A year earlier: ${inUnit(it.prior_value_before, unit)} before, ${inUnit(it.prior_value_after, unit)} after`,
        ],
      );
      return [
        legend([
          ["Pricing", ACCENT, "dot"],
          ["Placebo: a year earlier, with no toll", MUTED, "ring"],
        ]),
        chart,
      ];
    },
    notes: (rows) => [
      rows.some((it) => it.low !== null) &&
        "Lines are 95% intervals, from how much the same figure varies at dates on which nothing began.",
      rows.some((it) => it.value !== null && it.low === null) &&
        "A dot with no line has too little history for an interval, and is no finding.",
      "This describes, and shows no cause.",
      ...[...group(rows, (it) => it.service)].map(([service, own]) => {
        const blank = own.every((it) => it.value === null);
        const why = reasons(own).find((it) => blank || !brief(it));
        return (
          why &&
          `${serviceLabel(service)}${blank ? " has no estimate" : ", where one is missing"}. ${why}`
        );
      }),
    ],
  };
}

export const congestion: Panel = {
  id: "congestion",
  label: "Congestion pricing",
  question: "What did congestion pricing change?",
  charts: [
    forest("pricing-trips", "trips_per_day", "Trips per day"),
    forest("pricing-speed", "mean_speed_mph", "Speed"),
  ],
  async answer(view, get) {
    const rows = await get<Effect>(effects(view, "mean_speed_mph"));
    const rank = (it: Effect) =>
      -Object.keys(FLOWS).indexOf(it.congestion_flow) * 100 - view.services.indexOf(it.service);
    const effect = greatest(
      rows.filter((it) => isPricing(it) && it.value !== null),
      rank,
    );
    if (!effect) throw new Absent(reasons(rows)[0] ?? NO_ESTIMATE);
    const placebo = rows.find(
      (it) =>
        it.service === effect.service &&
        it.congestion_flow === effect.congestion_flow &&
        !isPricing(it),
    )?.value;
    const size = effect.value ?? 0;
    const unsure =
      effect.low === null || effect.high === null
        ? ", though there is too little history to say whether that is unusual"
        : effect.low * effect.high <= 0
          ? ", which is within how much that figure usually varies"
          : "";
    const against =
      placebo == null
        ? "no placebo year is loaded to check that against"
        : `the same test a year earlier, with no toll, gives ${signed(placebo)}`;
    return `After the toll began, ${serviceLabel(effect.service).toLowerCase()} trips ${PLACES[effect.congestion_flow]} Manhattan’s tolled zone ran ${percent(Math.abs(size))} ${size < 0 ? "slower" : "faster"} than the year before would suggest${unsure}; ${against}`;
  },
};
