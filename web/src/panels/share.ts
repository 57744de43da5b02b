import * as Plot from "@observablehq/plot";
import { greatest, group, rollup, sum, utcMonth } from "d3";
import { type Chart, chosen, type Setting } from "../chart/card";
import { INK, legend, operatorColour, PAPER, ramp, serviceColour } from "../chart/colour";
import { NO_TRIPS } from "../chart/live";
import type { Panel } from "../chart/panel";
import { lines, plot, timeAxis, toDate, xAxis, yAxis } from "../chart/plot";
import { ask } from "../data/ask";
import { refine, without } from "../data/query";
import { fixed, inUnit, list, monthName, percent, portion, whole } from "../format";
import type { Options } from "../menu";
import { Absent, serviceLabel, serviceOf, site } from "../site";
import { monthsOf, type View } from "../view";

const split: Setting = {
  name: "split",
  label: "Split by",
  options(view) {
    const both: Options = [
      ["service", "Service"],
      ["operator", "Operator"],
    ];
    return view.services.length > 1 && !view.operator ? both : both.toReversed();
  },
};

interface Part {
  month: string;
  series: string;
  value: number;
  share: number;
}

const byService = (view: View) => chosen(view, split) === "service";
const nameOf = (view: View, series: string) => (byService(view) ? serviceLabel(series) : series);
const colourOf = (view: View, series: string) =>
  (byService(view) ? serviceColour : operatorColour)(series);

/** A share means nothing in a month that one of the services has not loaded whole. */
function commonMonths(view: View): string[] {
  const loaded = view.services.map((it) => monthsOf(view, it)).filter((it) => it.length);
  if (!loaded.length) throw new Absent(NO_TRIPS);
  const partial =
    loaded.length > 1 ? view.services.flatMap((it) => serviceOf(it)?.partial_months ?? []) : [];
  const isShared = (month: string) =>
    !partial.includes(month) && loaded.every((it) => it.includes(month));
  const common = loaded[0]?.filter(isShared) ?? [];
  if (!common.length)
    throw new Absent("These services have no month in common, so they cannot be compared.");
  return common;
}

function leftOut(view: View): string | false {
  const common = commonMonths(view);
  const lacking = view.services.filter((it) => !monthsOf(view, it).length).map(serviceLabel);
  if (lacking.length) return `Not loaded for these dates, and so left out: ${list(lacking)}.`;
  return (
    view.services.some((it) => monthsOf(view, it).length > common.length) &&
    "Only the months that every service has whole are compared."
  );
}

function inCommonMonths(view: View, metric: string, series: string) {
  const common = commonMonths(view);
  const loaded = view.services.filter((it) => monthsOf(view, it).length);
  const months = Object.fromEntries(loaded.map((it) => [it, common]));
  return ask(view, { metrics: [metric], by: ["month", series], months });
}

/** An operator's share is of everyone's trips, so that filter narrows nothing here. */
const shares = (view: View, series = chosen(view, split)) =>
  refine(
    inCommonMonths(without(view, "operator"), "trips", series),
    `select month, ${series} as series, value, value / sum(value) over (partition by month) as share
from answer
order by 1, 2`,
  );

const shareByMonth: Chart<Part> = {
  id: "share-by-month",
  title: "Share of trips, month by month",
  height: 340,
  settings: [split],
  query: (view) => shares(view),
  draw(rows, width, view) {
    const order = [
      ...rollup(
        rows,
        (own) => sum(own, (it) => it.value),
        (it) => it.series,
      ),
    ]
      .sort((a, b) => b[1] - a[1])
      .map(([name]) => name);
    const span = {
      x1: (it: Part) => toDate(it.month),
      x2: (it: Part) => utcMonth.offset(toDate(it.month)),
    };
    const inset = width / new Set(rows.map((it) => it.month)).size > 12 ? 0.75 : 0.25;
    const chart = plot<Part>(
      {
        width,
        height: 260,
        marginLeft: 42,
        marginRight: 16,
        x: { type: "utc" },
        y: { domain: [0, 1] },
        marks: [
          yAxis({ ticks: [0, 0.25, 0.5, 0.75, 1], tickFormat: (it: number) => percent(it, 0) }),
          timeAxis(rows.map(span.x1), width),
          Plot.rectY(rows, {
            ...span,
            y: "share",
            z: "series",
            order,
            fillOpacity: 0.88,
            fill: (it) => colourOf(view, it.series),
            insetLeft: inset,
            insetRight: inset,
          }),
          Plot.ruleY([0.25, 0.5, 0.75], { stroke: PAPER, strokeOpacity: 0.55 }),
          Plot.rect(
            rows,
            Plot.pointerX({ ...span, maxRadius: width, stroke: INK, strokeWidth: 1.5 }),
          ),
        ],
      },
      ({ month }) => [
        monthName(month),
        ...rows
          .filter((it) => it.month === month)
          .sort((a, b) => b.share - a.share)
          .map((it) => `${nameOf(view, it.series)}: ${portion(it.share)}`),
      ],
    );
    return [legend(order.map((it) => [nameOf(view, it), colourOf(view, it)])), chart];
  },
  notes: (_, view) => [
    leftOut(view),
    view.operator && `All operators are shown, and not ${view.operator} alone.`,
    !byService(view) && "A taxi's operator is the company that runs its meter.",
  ],
};

/** An index that starts from less than this share of the trips would dwarf the others. */
const SMALLEST_BASE = 0.01;

const indexed: Chart<{ month: string; series: string; index: number }> = {
  id: "indexed-volume",
  title: "Growth and decline",
  subtitle: "Trips per day, where the first month shown is 100.",
  half: true,
  query(view) {
    const [first, second] = commonMonths(view);
    if (!second) throw new Absent("Growth needs two months or more.");
    const series = chosen(view, split);
    const least = byService(view) ? 0 : SMALLEST_BASE;
    return refine(
      inCommonMonths(view, "trips_per_day", series),
      `select month, ${series} as series, value, 100 * value / base as index
from (
  select *, max(case when month = '${first}-01' then value end) over (partition by ${series}) as base,
    sum(case when month = '${first}-01' then value end) over () as everyone
  from answer
)
where base > ${least} * everyone
order by 1, 2`,
    );
  },
  draw(rows, width, view) {
    const points = rows.map((it) => ({
      series: it.series,
      at: it.month,
      value: it.index,
    }));
    return lines(points, width, {
      name: (it) => nameOf(view, it),
      colour: (it) => colourOf(view, it),
      tick: whole,
      format: (it) => fixed(it, 1),
      base: 100,
    });
  },
  notes: (_, view) => [
    leftOut(view),
    !byService(view) &&
      `An operator with under ${percent(SMALLEST_BASE, 0)} of the first month's trips has no line.`,
  ],
};

interface Crossing {
  borough: string;
  dropoff_borough: string;
  value: number;
  share_of_pickups: number;
}

const boroughFlows: Chart<Crossing> = {
  id: "borough-flows",
  title: "From borough to borough",
  subtitle: "Where the trips from each borough end. Each row adds up to 100%.",
  half: true,
  query: (view) =>
    refine(
      ask(view, { metrics: ["trips"], by: ["borough", "dropoff_borough"] }),
      `select borough, dropoff_borough, value, value / sum(value) over (partition by borough) as share_of_pickups
from answer
order by sum(value) over (partition by borough) desc, borough, value desc`,
    ),
  draw(rows, width) {
    const starts = [...new Set(rows.map((it) => it.borough))];
    // Newark, the unknown zone and everywhere outside the city are one zone each, and go last.
    const isProper = (name: string) =>
      Number(site.zones.filter((it) => it.borough === name).length > 1);
    const all = [...new Set([...starts, ...rows.map((it) => it.dropoff_borough)])].sort(
      (a, b) => isProper(b) - isProper(a),
    );
    const scale = ramp([0.01, 0.05, 0.1, 0.25, 0.5, 0.75]);
    const at = { x: "dropoff_borough", y: "borough" };
    const chart = plot<Crossing>(
      {
        width,
        height: starts.length * 30 + 62,
        marginLeft: 98,
        marginRight: 26,
        marginTop: 60,
        marginBottom: 2,
        x: { domain: all, padding: 0 },
        y: { domain: all.filter((it) => starts.includes(it)), padding: 0 },
        marks: [
          xAxis({ anchor: "top", tickRotate: -35, tickPadding: 4 }),
          yAxis(),
          Plot.cell(rows, { ...at, inset: 0.5, fill: (it) => scale.colour(it.share_of_pickups) }),
          Plot.text(rows, {
            ...at,
            fontSize: width < 420 ? 10 : 12,
            text: (it) => (it.share_of_pickups < 0.005 ? "" : percent(it.share_of_pickups, 0)),
            fill: (it) => (it.share_of_pickups < 0.25 ? INK : PAPER),
          }),
          Plot.cell(rows, Plot.pointer({ ...at, stroke: INK, strokeWidth: 2 })),
        ],
      },
      (it) => [
        `${it.borough} to ${it.dropoff_borough}`,
        `${inUnit(it.value, "trips")} trips`,
        `${portion(it.share_of_pickups)} of those from ${it.borough}`,
      ],
    );
    return [chart];
  },
};

export const share: Panel = {
  id: "share",
  label: "Market share",
  question: "How have yellow, green and for-hire vehicles traded share?",
  charts: [shareByMonth, indexed, boroughFlows],
  async answer(view, get) {
    const parts = await get<Part>(shares(view, view.operator ? "operator" : undefined));
    const months = [...group(parts, (it) => it.month).values()];
    const [first, last] = [months[0], months.at(-1)];
    if (!first || !last) throw new Absent(NO_TRIPS);
    if (view.operator) {
      const [then, now] = [first, last].map((month) => {
        const own = month.find((it) => it.series === view.operator)?.share ?? 0;
        return `${portion(own)} in ${monthName(month[0]?.month ?? "")}`;
      });
      return `${view.operator}’s share of these trips was ${then}${first === last ? "" : `, and ${now}`}`;
    }
    const before = (part: Part) => first.find((it) => it.series === part.series)?.share ?? 0;

    const part = greatest(last, (it) =>
      first === last ? it.share : it.share - before(it),
    ) as Part;
    const alone =
      view.services.length === 1
        ? `Only ${serviceLabel(view.services[0] ?? "").toLowerCase()} trips are in view, and of those, `
        : "";
    const inSentence = (it: Part) =>
      byService(view) ? serviceLabel(it.series).toLowerCase() : it.series;
    const name = inSentence(part);
    if (first === last || part.share === before(part))
      return `${alone}${name} had ${portion(part.share)} of trips in ${monthName(part.month)}`;
    const after = (it: Part) => last.find(({ series }) => series === it.series)?.share ?? 0;
    const loser = greatest(first, (it) => it.share - after(it)) as Part;
    return `${alone}${name} rose from ${portion(before(part))} of trips in ${monthName(loser.month)} to ${portion(part.share)} in ${monthName(part.month)}, while ${inSentence(loser)} fell from ${portion(loser.share)} to ${portion(after(loser))}`;
  },
};
