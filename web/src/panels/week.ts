import * as Plot from "@observablehq/plot";
import { greatest, group, least, range } from "d3";
import type { Chart } from "../chart/card";
import { evenRamp, INK, type Key, legend, MUTED, serviceColour } from "../chart/colour";
import { NO_TRIPS } from "../chart/live";
import type { Panel } from "../chart/panel";
import { HALO, hourAxis, plot, timeAxis, toDate, withGaps, yAxis, yGrid } from "../chart/plot";
import { type Answer, ask, askInOrder } from "../data/ask";
import { indent, read, refine, without } from "../data/query";
import { h } from "../dom";
import { compact, dayName, hourName, inUnit, percent, signed, whole } from "../format";
import { Absent, operatorsOf, serviceLabel, site } from "../site";
import type { View } from "../view";

const WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

interface Day {
  service: string;
  date: string;
  /** Null on a day that is there only for its step. */
  value: number | null;
  /** False where the files cover only part of the day. */
  is_whole: boolean | null;
  trend?: number | null;
  holiday?: string | null;
  step?: number | null;
}

/** The trend and its steps were fitted to all of a service's trips, so they suit no part of them. */
const hasTrend = (view: View) => view.active.every((it) => it === "dates" || it === "service");

/** The days between two that follow each other, and one more. */
const gapOf = (view: View) => ({ weekday: 4, weekend: 7 })[view.day_type ?? ""] ?? 2;

/** The services in view, whole. */
const wholeServices = (view: View) =>
  without(
    {
      ...view,
      services: view.services.filter(
        (it) => !view.operator || operatorsOf([it]).includes(view.operator),
      ),
    },
    "operator",
    "day_type",
    "borough",
    "zone",
  );

const changes = (view: View) =>
  read(
    wholeServices(view),
    "changepoints",
    { service: "service", month: "date_trunc('month', change_date)" },
    (from) => `select service, change_date, relative_change from ${from}`,
  );

function servicePlot(
  days: Day[],
  all: Date[],
  width: number,
  height: number,
  gap: number,
): Element {
  const x = (day?: Day) => day && toDate(day.date);
  const broken = withGaps(
    days.filter((it) => it.is_whole),
    (it) => it.date,
    gap,
  );
  const steps = days.filter((it) => it.step != null);
  const colour = serviceColour(days[0]?.service ?? "");
  const trended = days.some((it) => it.trend != null);
  // Only the largest of steps that are close together has room for a label.
  const room = (44 / width) * (Number(all.at(-1)) - Number(all[0]));
  const labelled = steps.filter(
    (it) =>
      !steps.some(
        (other) =>
          Math.abs(Number(x(other)) - Number(x(it))) < room &&
          Math.abs(other.step ?? 0) > Math.abs(it.step ?? 0),
      ),
  );
  return plot<Day>(
    {
      width,
      height,
      marginLeft: 42,
      marginRight: 16,
      marginTop: 18,
      x: { type: "utc", domain: all },
      y: { nice: 3, zero: true },
      marks: [
        yGrid(compact, 3),
        timeAxis(all, width),
        Plot.ruleY([0], { stroke: MUTED }),
        Plot.line(broken, {
          x,
          y: (it) => it?.value,
          stroke: colour,
          strokeWidth: days.length > 200 ? 0.8 : 1.8,
          strokeOpacity: trended ? 0.75 : 1,
        }),
        Plot.dot(
          broken.filter((it, i) => it && !broken[i - 1] && !broken[i + 1]),
          { x, y: "value", r: 1.5, fill: colour },
        ),
        trended
          ? Plot.line(broken, { x, y: (it) => it?.trend, stroke: INK, strokeWidth: 1.8 })
          : null,
        Plot.ruleX(steps, { x, stroke: INK, strokeDasharray: "2 3" }),
        Plot.text(labelled, {
          x,
          text: (it) => signed(it.step, 0),
          frameAnchor: "top",
          dy: -15,
          fontWeight: 700,
          fill: INK,
          ...HALO,
        }),
        Plot.dot(
          days,
          Plot.pointerX({ x, y: (it) => it.value ?? 0, r: 4, fill: colour, stroke: INK }),
        ),
      ],
    },
    (day) => [
      `${WEEKDAYS[(toDate(day.date).getUTCDay() + 6) % 7]}, ${dayName(day.date)}`,
      day.holiday,
      day.value !== null && `${whole(day.value)} trips`,
      day.trend != null && `Trend: ${whole(day.trend)}`,
      day.step != null && `A lasting change of ${signed(day.step)} in the whole service`,
    ],
  );
}

export const dailyTrips: Chart<Day> = {
  id: "daily-trips",
  title: "Trips each day",
  subtitle: "Each service has its own scale. A trend has weekdays, seasons and holidays taken out.",
  height: 320,
  query(view) {
    const trips = ask(view, { metrics: ["trips"], by: ["service", "date"] });
    const calendar = site.tables.calendar?.dimensions ?? {};
    const loaded = read(
      view,
      "calendar",
      calendar,
      (from) => `select service, date, holiday, true as is_whole from ${from}`,
    );
    // A loaded day with no trips is a zero, and a step keeps its day even if the filters drop that.
    return refine(
      trips,
      `select service, date, value, is_whole, holiday, step${hasTrend(view) ? ", trend_trips as trend" : ""}
from (
  select service, date, coalesce(value, 0) as value, coalesce(is_whole, false) as is_whole, holiday
  from (${indent(loaded.sql)}) full join answer using (service, date)
) full join (
  select service, change_date as date, relative_change as step from (${indent(changes(view).sql)})
) using (service, date)${hasTrend(view) ? "\nleft join daily_decomposition using (service, date)" : ""}
where service in (select service from answer)
order by 1, 2`,
    );
  },
  draw(rows, width, view) {
    const services = group(rows, (it) => it.service);
    const dates = [least, greatest].map((end) => toDate(end(rows, (it) => it.date)?.date ?? ""));
    const keys: Key[] = [];
    if (rows.some((it) => it.trend != null)) keys.push(["Trend", INK, "line"]);
    if (rows.some((it) => it.step != null)) keys.push(["Lasting change", INK, "dashed"]);
    return [
      legend(keys),
      ...view.services.flatMap((service) => {
        const days = services.get(service);
        const name = h(
          "h4",
          { style: `--swatch: ${serviceColour(service)}` },
          h("i"),
          serviceLabel(service),
        );
        return days
          ? [name, servicePlot(days, dates, width, services.size > 1 ? 150 : 280, gapOf(view))]
          : [];
      }),
    ];
  },
  notes: (rows, view) => [
    rows.some((it) => it.is_whole === false) &&
      "A day that the files cover only in part is not drawn.",
    !hasTrend(view) &&
      "The trend is fitted to all of a service’s trips, so it is not shown for a part of them.",
    !hasTrend(view) &&
      rows.some((it) => it.step != null) &&
      "A lasting change is of the whole service.",
  ],
};

type Slot = Answer<{ weekday: string; hour: number }>;

const slots = (view: View) =>
  askInOrder(view, { metrics: ["trips_per_day"], by: ["weekday", "hour"] });

export const grid: Chart<Slot> = {
  id: "week-grid",
  title: "The shape of the week",
  subtitle: "Pickups in each hour of an average Monday, Tuesday and so on.",
  query: slots,
  draw(rows, width) {
    const scale = evenRamp(rows.map((it) => it.value ?? 0));
    const days = WEEKDAYS.filter((day) => rows.some((it) => it.weekday === day));
    const cell = { x: "hour", y: "weekday", inset: 0.5 };
    const chart = plot<Slot>(
      {
        width,
        height: days.length * Math.min(32, width / 15) + 26,
        marginLeft: 42,
        marginTop: 2,
        x: { domain: range(24), padding: 0, round: false },
        y: { domain: days, padding: 0, round: false },
        marks: [
          hourAxis(width),
          yAxis({ tickFormat: (day: string) => day.slice(0, 3) }),
          Plot.cell(rows, { ...cell, fill: (it) => scale.colour(it.value) }),
          Plot.cell(rows, Plot.pointer({ ...cell, stroke: INK, strokeWidth: 2 })),
        ],
      },
      (it) => [
        `${it.weekday}, ${hourName(it.hour)}`,
        `${inUnit(it.value, "trips per day")} pickups in the hour`,
      ],
    );
    return [scale.legend("Pickups in the hour", compact), chart];
  },
};

interface Step {
  service: string;
  change_date: string;
  relative_change: number;
}

export const week: Panel = {
  id: "week",
  label: "The week",
  question: "What does a normal week look like, and when did that change?",
  charts: [dailyTrips, grid],
  async answer(view, get) {
    const [rows, [step], [searched]] = await Promise.all([
      get<Slot>(slots(view)),
      get<Step>(
        refine(changes(view), "select * from answer order by abs(relative_change) desc"),
        "The change",
      ),
      get(
        read(
          wholeServices(view),
          "daily_decomposition",
          { service: "service", month: "date_trunc('month', date)" },
          (from) => `select date from ${from} and is_searched limit 1`,
        ),
        "The change",
      ),
    ]);
    const peak = greatest(rows, (it) => it.value);
    if (!peak) throw new Absent(NO_TRIPS);

    const busiest = `The week peaks on ${peak.weekday}s at ${hourName(peak.hour)}, with ${inUnit(peak.value, "trips per day")} pickups in the hour`;
    const all = hasTrend(view) ? "" : "all ";
    if (!step && !searched)
      return `${busiest}, and there are too few days to look for a lasting change`;
    if (!step)
      return `${busiest}, and no abrupt, lasting change shows in ${all && "the whole service’s "}daily trips over these dates`;
    const moved = `${step.relative_change < 0 ? "fell" : "rose"} ${percent(Math.abs(step.relative_change), 0)}`;
    return `${busiest}; the sharpest lasting change came on ${dayName(step.change_date)}, when ${all}${serviceLabel(step.service).toLowerCase()} trips ${moved}`;
  },
};
