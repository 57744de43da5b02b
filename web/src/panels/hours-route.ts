import { type Chart, chosen, type Setting } from "../chart/card";
import { FEWEST } from "../chart/choropleth";
import { serviceColour } from "../chart/colour";
import { bars, rowTips } from "../chart/plot";
import { table } from "../chart/table";
import { ask } from "../data/ask";
import { refine, without } from "../data/query";
import { h } from "../dom";
import { zoneOptions } from "../filters";
import { dollars, inUnit, whole } from "../format";
import { Absent, serviceLabel } from "../site";
import { busiestFlows, type Flow } from "./places-flows";

interface Offer {
  start_name: string;
  end_name: string;
  service: string;
  operator: string;
  value: number;
  mean_duration_min: number | null;
  mean_total: number | null;
}

const end = (name: string, label: string): Setting => ({
  name,
  label,
  options: () => [["", "The busiest"], ...zoneOptions()],
});
const [start, finish] = [end("start", "From"), end("end", "To")];

export const routeLookup: Chart<Offer> = {
  id: "route",
  title: "Look up a route",
  subtitle: "Cost includes fees, tolls and recorded tips.",
  hint: "Pick two zones.",
  half: true,
  height: 300,
  settings: [start, finish],
  empty: "Nobody made this trip under these filters.",
  async query(view, _, get) {
    let [from, to] = [start, finish].map((it) => Number(chosen(view, it)));
    if (!from || !to) {
      const flows = busiestFlows(from ? { ...without(view, "borough"), zone: from } : view, to);
      const [flow] = await get<Flow>(flows, "The choice of route");
      if (!flow) throw new Absent("No trips between two mapped zones match these filters.");
      [from, to] = [flow.pickup_zone, flow.dropoff_zone];
    }
    const part = (metric: string) => `max(case when metric = '${metric}' then value end)`;
    return refine(
      ask(without(view, "zone", "borough"), {
        metrics: ["trips", "mean_duration_min", "mean_total"],
        by: ["service", "operator"],
        only: { pickup_zone: from, dropoff_zone: to },
      }),
      `select (select zone from dim_zone where zone_id = ${from}) as start_name,
  (select zone from dim_zone where zone_id = ${to}) as end_name, *
from (
  select service, operator, ${part("trips")} as value,
    ${part("mean_duration_min")} as mean_duration_min,
    ${part("mean_total")} as mean_total, min(case when value is not null then coverage end) as coverage
  from answer
  group by service, operator
)
order by value desc, service, operator`,
    );
  },
  draw(rows) {
    const colour = (it: Offer) => serviceColour(it.service);
    const minutes = (it: number | null) => inUnit(it, "minutes");
    const offers = table(rows, [
      {
        label: "Operator",
        cell: (it) =>
          h(
            "span",
            {},
            `${it.operator}${it.value < FEWEST ? "*" : ""}`,
            h("small", {}, serviceLabel(it.service)),
          ),
      },
      { label: "Trips", cell: bars(rows, (it) => it.value, whole, colour) },
      { label: "Mean time", cell: bars(rows, (it) => it.mean_duration_min, minutes, colour) },
      { label: "Mean cost", cell: bars(rows, (it) => it.mean_total, dollars, colour) },
    ]);
    return [
      h("h4", {}, `${rows[0]?.start_name} to ${rows[0]?.end_name}`),
      rowTips(offers, rows, (it) => [
        it.operator,
        `${whole(it.value)} trips`,
        `${minutes(it.mean_duration_min)} and ${dollars(it.mean_total)} on average`,
      ]),
    ];
  },
  notes: (rows, view) => [
    rows.some((it) => it.value < FEWEST) && `*Fewer than ${FEWEST} trips.`,
    Boolean(chosen(view, start) && (view.zone ?? view.borough)) &&
      "The route's own start replaces the borough and zone filters.",
  ],
};
