import type { Chart } from "../chart/card";
import { operatorColour } from "../chart/colour";
import type { Panel } from "../chart/panel";
import { bars, lines, rowTips } from "../chart/plot";
import { table } from "../chart/table";
import { type Answer, ask } from "../data/ask";
import { refine } from "../data/query";
import { dollars, fixed, inUnit, percent, tick } from "../format";
import { Absent, metricOf, serviceOf } from "../site";

const NOT_RECORDED = "No app trips that record this match these filters.";

function byMonth(
  id: string,
  metric: string,
  title: string,
  subtitle: string,
): Chart<Answer<{ month: string; operator: string }>> {
  return {
    id,
    title,
    subtitle,
    half: true,
    empty: NOT_RECORDED,
    query: (view) =>
      refine(
        ask(view, { metrics: [metric], by: ["month", "operator"] }),
        "select * from answer where value is not null order by month, operator",
      ),
    draw(rows, width) {
      const { unit } = metricOf(metric);
      const points = rows.map((it) => ({ series: it.operator, at: it.month, value: it.value }));
      return lines(points, width, {
        colour: operatorColour,
        tick: (it) => tick(it, unit),
        format: (it) => inUnit(it, unit),
      });
    },
  };
}

interface Wait {
  operator: string;
  wav_request: boolean;
  value: number;
  p90_wait_min: number;
}

const riders = (it: Wait) => (it.wav_request ? "Wheelchair" : "All others");
const minutes = (value: number) => inUnit(value, "minutes");

const wheelchairWaits: Chart<Wait> = {
  id: "wheelchair-waits",
  title: "Waiting with a wheelchair",
  subtitle: "Requests for an accessible vehicle, beside the rest.",
  half: true,
  height: 220,
  empty: NOT_RECORDED,
  query: (view) =>
    refine(
      ask(view, { metrics: ["median_wait_min", "p90_wait_min"], by: ["operator", "wav_request"] }),
      `select operator, wav_request, min(value) as value, max(value) as p90_wait_min, min(coverage) as coverage
from answer
where value is not null and wav_request is not null
group by all
order by operator, wav_request desc`,
    ),
  draw(rows) {
    const bar = bars(
      rows.flatMap((it) => [it, { ...it, value: it.p90_wait_min }]),
      (it) => it.value,
      minutes,
      (it) => operatorColour(it.operator),
    );
    const waits = table(rows, [
      {
        label: "Operator",
        cell: (it) => rows.find(({ operator }) => operator === it.operator) === it && it.operator,
      },
      { label: "Riders", cell: riders },
      { label: "Median wait", cell: bar },
      { label: "One in ten waits over", cell: (it) => bar({ ...it, value: it.p90_wait_min }) },
    ]);
    return [
      rowTips(waits, rows, (it) => [
        `${it.operator}, ${riders(it).toLowerCase()}`,
        `Half wait under ${minutes(it.value)}`,
        `Nine in ten wait under ${minutes(it.p90_wait_min)}`,
      ]),
    ];
  },
};

export const drivers: Panel = {
  id: "drivers",
  label: "Pay and waits",
  question: "What do drivers earn, and how long do riders wait?",
  charts: [
    byMonth(
      "driver-pay",
      "driver_pay_per_trip_hour",
      "Driver pay for each hour with a rider",
      "Before tips and costs. Time between trips is not counted, so pay per hour worked is lower.",
    ),
    byMonth(
      "take-rate",
      "platform_take_rate",
      "What the platform keeps",
      "The share of the base fare that does not go to the driver.",
    ),
    byMonth(
      "mean-wait",
      "mean_wait_min",
      "Minutes from request to pickup",
      "The mean wait, by month.",
    ),
    wheelchairWaits,
  ],
  absent(view) {
    if (view.services.includes("fhvhv")) return undefined;
    const why = serviceOf("fhvhv") ? "the service filter leaves them out" : "this release has none";
    return `Only high-volume for-hire trips, such as Uber’s and Lyft’s, record pay and waits, and ${why}.`;
  },
  async answer(view, get) {
    const metrics = ["driver_pay_per_trip_hour", "platform_take_rate", "mean_wait_min"];
    const rows = await get<Answer>(ask(view, { metrics }));
    const [pay, take, wait] = metrics.map((name) => rows.find((it) => it.metric === name)?.value);
    if (pay == null) throw new Absent(NOT_RECORDED);
    const waited = wait == null ? "" : `, and riders wait ${fixed(wait, 1)} minutes on average`;
    return `App drivers are paid ${dollars(pay)} for each hour with a rider aboard, the platforms keep ${percent(take, 0)} of the base fare${waited}`;
  },
};
