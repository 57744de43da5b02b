import type { Chart } from "../chart/card";
import { MUTED, seriesColour, serviceColour } from "../chart/colour";
import { bars, lines, rowTips } from "../chart/plot";
import { table } from "../chart/table";
import { type Answer, ask, askInOrder } from "../data/ask";
import { refine } from "../data/query";
import { fixed, interval, percent, tick } from "../format";
import { metricOf, serviceLabel } from "../site";

const CHANNELS: Record<string, string> = {
  tip_rate: "Taxi, by card",
  flex_tip_rate: "Taxi, Flex Fare",
  app_tip_rate: "In the app",
};

export const tipsByHour: Chart<Answer<{ hour: number }>> = {
  id: "tips-by-hour",
  title: "Tips through the day",
  subtitle: "Tips as a share of fares. Each way of paying is kept apart, as they differ so much.",
  half: true,
  empty: "No trips that could record a tip match these filters.",
  query: (view) => askInOrder(view, { metrics: Object.keys(CHANNELS), by: ["hour"] }),
  draw: (rows, width) =>
    lines(
      Object.entries(CHANNELS).flatMap(([metric, series]) =>
        rows
          .filter((it) => it.metric === metric)
          .map((it) => ({ series, at: it.hour, value: it.value })),
      ),
      width,
      {
        colour: (series) => seriesColour(Object.values(CHANNELS).indexOf(series)),
        tick: (it) => tick(it, "share"),
        format: percent,
      },
    ),
};

type Rate = Answer<{ service: string }>;

const isNaive = (it: Rate) => it.metric === "naive_tip_rate";

export const naiveTips: Chart<Rate> = {
  id: "naive-tips",
  title: "The tip rate that is easy to get wrong",
  subtitle: "A meter cannot see a cash tip. Counting those trips as untipped drags the rate down.",
  half: true,
  height: 200,
  lateIntervals: true,
  empty: "This compares taxi trips paid by card and in cash, and none match these filters.",
  query: (view, intervals) =>
    refine(
      ask(view, { metrics: ["tip_rate", "naive_tip_rate"], by: ["service"], intervals }),
      "select * from answer where value is not null order by service desc, metric desc",
    ),
  draw(rows) {
    const bar = bars(
      rows,
      (it) => it.value,
      percent,
      (it) => (isNaive(it) ? MUTED : serviceColour(it.service)),
    );
    const rates = table(rows, [
      {
        label: "Service",
        cell: (it) =>
          rows.find(({ service }) => service === it.service) === it && serviceLabel(it.service),
      },
      { label: "Counting", cell: (it) => (isNaive(it) ? "Cash as no tip" : "Card trips only") },
      { label: "Tips over fares", cell: bar },
    ]);
    return [
      rowTips(rates, rows, (it) => [
        `${metricOf(it.metric).label}: ${percent(it.value)}`,
        interval(it, percent),
        metricOf(it.metric).description,
      ]),
    ];
  },
  notes: (rows) =>
    rows.filter(isNaive).map((naive) => {
      const right = rows.find((it) => it.service === naive.service && !isNaive(it))?.value;
      const gap = (right ?? 0) - (naive.value ?? 0);
      return (
        !!right &&
        `${serviceLabel(naive.service)}: the naive rate is ${fixed(gap * 100, 1)} points, or ${percent(gap / right, 0)}, below the card rate.`
      );
    }),
};
