import * as Plot from "@observablehq/plot";
import { group, sum } from "d3";
import type { Chart } from "../chart/card";
import { ACCENT, INK, legend, MUTED } from "../chart/colour";
import { GRID, HALO, plot, xAxis } from "../chart/plot";
import { read, without } from "../data/query";
import { h } from "../dom";
import { count, fixed, whole } from "../format";
import { serviceLabel, zoneName } from "../site";

interface Comparison {
  service: string;
  payment_type: string;
  zone_id: number;
  zone: string;
  estimate: number;
  q_value: number;
  is_flagged: boolean;
  vendors_disagree: boolean;
  by_vendor: string;
  tests: number;
  significant_uncorrected: number;
  expected_by_chance: number;
  significant_corrected: number;
  smallest_effect: number;
}

const CHANNELS: Record<string, string> = {
  card: "card",
  flex: "Flex Fare",
  app: "in the app",
  not_recorded: "payment not recorded",
};
const family = (it: Comparison) =>
  `${serviceLabel(it.service)}, ${CHANNELS[it.payment_type] ?? it.payment_type}`;
const points = (share: number, digits = 1) =>
  `${share > 0 ? "+" : ""}${fixed(share * 100, digits)}`;

/** The counts are repeated on each row of a family, so each family is counted once. */
function hurdles(rows: Comparison[]): HTMLElement {
  const families = [...group(rows, family).values()].flatMap((it) => it[0] ?? []);
  const total = (count: (it: Comparison) => number) => whole(sum(families, count));
  const steps = [
    [total((it) => it.tests), "tests"],
    [
      total((it) => it.significant_uncorrected),
      `look significant (up to ${total((it) => it.expected_by_chance)} would by chance)`,
    ],
    [total((it) => it.significant_corrected), "survive correction"],
    [
      whole(rows.filter((it) => it.is_flagged).length),
      `also differ by ${fixed((rows[0]?.smallest_effect ?? 0) * 100)} points or more`,
    ],
  ];
  return h(
    "ol",
    { class: "hurdles" },
    ...steps.map(([figure, label]) => h("li", {}, h("b", {}, figure), label)),
  );
}

function disagreements(rows: Comparison[]): string | false {
  const zones = new Set(rows.filter((it) => it.vendors_disagree).map((it) => it.zone_id));
  return (
    zones.size > 0 &&
    `In ${count(zones.size, "zone")} the vendors’ records disagree by 20 points or more. That is a finding about the records, and none about the riders.`
  );
}

export const comparisons: Chart<Comparison> = {
  id: "zone-comparisons",
  title: "Which zones really tip differently",
  subtitle:
    "Each dot is a zone: how much more or less often its trips are tipped than like trips elsewhere, as far as every vendor’s records agree.",
  half: true,
  empty: "No zone has enough trips and weeks to be tested.",
  query: (view) =>
    read(
      without(view, "zone"),
      "zone_comparisons",
      { service: "service" },
      (from) => `select service, payment_type, zone_id, zone, estimate, q_value,
  is_flagged, vendors_disagree, by_vendor, tests, significant_uncorrected, expected_by_chance, significant_corrected,
  smallest_effect
from (select * from ${from})
inner join zone_comparison_counts using (service, payment_type)
inner join (
  select service, payment_type, zone_id, string_agg(operator || ': ' || round(100 * tipped_share)::int
    || '% tipped, against ' || round(100 * rest_share)::int || '% elsewhere', '; ' order by operator) as by_vendor
  from zone_vendor_comparisons group by all
) using (service, payment_type, zone_id)
inner join dim_zone using (zone_id)
order by service, payment_type, is_flagged, zone_id`,
    ),
  draw(rows, width, view) {
    const families = [...new Set(rows.map(family))];
    // The golden ratio spreads the dots evenly, and the same way each time.
    const y = (it: Comparison) =>
      families.indexOf(family(it)) + 0.42 + 0.45 * ((it.zone_id * 0.618) % 1);
    const at = { x: "estimate", y };
    const least = (rows[0]?.smallest_effect ?? 0) * 1.3;
    const chart = plot<Comparison>(
      {
        width,
        height: Math.max(200, families.length * 54) + 46,
        marginLeft: 12,
        marginRight: 12,
        marginTop: 4,
        marginBottom: 42,
        x: { nice: true },
        y: { domain: [families.length, 0], axis: null },
        marks: [
          Plot.gridX({ ...GRID, ticks: 5 }),
          xAxis({
            ticks: 5,
            tickFormat: (it: number) => points(it, 0),
            label: "Percentage points",
            labelAnchor: "center",
            labelArrow: "none",
          }),
          Plot.ruleX([-least, least], { stroke: "none" }),
          Plot.ruleX([0], { stroke: MUTED }),
          Plot.text(families, {
            y: (_, i) => i + 0.18,
            text: (it) => it,
            frameAnchor: "left",
            dx: -12,
            fontWeight: 600,
            fill: INK,
            ...HALO,
          }),
          Plot.dot(rows, {
            ...at,
            r: 2.6,
            fill: (it) => (it.is_flagged ? ACCENT : "none"),
            stroke: (it) => (it.is_flagged ? ACCENT : MUTED),
            strokeWidth: 0.7,
          }),
          Plot.dot(
            rows.filter((it) => it.zone_id === view.zone),
            { ...at, r: 6, stroke: INK },
          ),
          Plot.dot(rows, Plot.pointer({ ...at, r: 4, fill: INK })),
        ],
      },
      (it) => [
        it.zone,
        family(it),
        ...it.by_vendor.split("; "),
        `All vendors support: ${points(it.estimate)} points (q = ${fixed(it.q_value, 3)})`,
        it.vendors_disagree && "The vendors’ records disagree here.",
      ],
    );
    return [
      hurdles(rows),
      legend([
        ["Stands out", ACCENT, "dot"],
        ["Does not", MUTED, "ring"],
      ]),
      chart,
    ];
  },
  notes: (rows, view) => [
    !rows.some((it) => it.is_flagged) && "No zone stands out.",
    disagreements(rows),
    "Small zones are shrunk towards zero, and the tests are corrected together (Benjamini-Hochberg).",
    view.zone !== undefined &&
      `All zones are shown, with ${zoneName(view.zone)} ringed if it was tested.`,
  ],
};
