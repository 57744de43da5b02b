/** The TLC's own monthly report, which reaches back further than most homes, and counts drivers. */

import { greatest } from "d3";
import { type Chart, chosen, type Setting } from "../chart/card";
import { INK, seriesColour, serviceColour } from "../chart/colour";
import type { Panel } from "../chart/panel";
import { lines } from "../chart/plot";
import { ask } from "../data/ask";
import { indent, read, text, without } from "../data/query";
import { compact, monthName, percent, whole } from "../format";
import type { Options } from "../menu";
import { Absent, hasRows, site } from "../site";
import type { View } from "../view";

interface Figure {
  series: string;
  month: string;
  value: number;
}

const REPORT = "mart_tlc_monthly";
const OURS = "Our own count";
const NOT_REPORTED = "The TLC’s report has no such figures.";

const SERVICES: Record<string, string> = {
  Yellow: "yellow",
  Green: "green",
  "FHV - High Volume": "fhvhv",
};
/** Those of the series' colours that are least like the services'. */
const OTHER_COLOURS = [3, 0, 4];

function colourOf(series: string): string {
  if (series === OURS) return INK;
  const other = site.licence_classes.filter((it) => !SERVICES[it]).indexOf(series);
  return SERVICES[series]
    ? serviceColour(SERVICES[series])
    : seriesColour(OTHER_COLOURS[other] ?? other);
}

const licence: Setting = {
  name: "class",
  label: "Licence class",
  options: () => [["", "All"], ...site.licence_classes.map((it): Options[0] => [it, it])],
};

function reported(view: View, column: string, ours = "") {
  const only = chosen(view, licence);
  return read(
    view,
    REPORT,
    {},
    (from) => `with report as (
  select * from ${from}${only && ` and license_class = ${text(only)}`}
)
select license_class as series, month, ${column}::double as value from report where ${column} is not null${ours}
order by 1, 2`,
  );
}

/** Generated trips are not New York's, so they are not drawn over its figures. */
function ourMonths(view: View): string {
  if (site.synthetic_note) return "";
  const services = site.services.map((it) => it.service);
  const everything = without(
    { ...view, services },
    "dates",
    "operator",
    "day_type",
    "borough",
    "zone",
  );
  const { sql } = ask(everything, { metrics: ["trips_per_day"], by: ["service", "month"] });
  return `\nunion all\nselect ${text(OURS)}, month, value from (\n  ${indent(sql)}\n)\nwhere service in (select service from report)`;
}

function chart(id: string, column: string, title: string, subtitle: string): Chart<Figure> {
  const isFirst = column === "trips_per_day";
  return {
    id,
    title,
    subtitle,
    half: !isFirst,
    settings: [licence],
    empty: NOT_REPORTED,
    query: (view) => reported(view, column, isFirst ? ourMonths(view) : ""),
    draw(rows, width) {
      const points = rows.map((it) => ({ ...it, at: it.month }));
      const ordered = points.toSorted(
        (a, b) => Number(a.series === OURS) - Number(b.series === OURS),
      );
      return lines(ordered, width, {
        colour: (it) => colourOf(it),
        tick: compact,
        format: whole,
        dotted: [OURS],
      });
    },
    notes: () => ["From the TLC’s monthly report. FHV is for-hire vehicle."],
  };
}

export const longView: Panel = {
  id: "long-view",
  label: "The long view",
  question: "How has the trade changed since 2010?",
  wanted: () => hasRows(REPORT),
  charts: [
    chart(
      "long-trips",
      "trips_per_day",
      "Trips per day",
      "By licence class, with the months that this release holds drawn over them.",
    ),
    chart("long-drivers", "drivers", "Drivers", "Those who made a trip in the month."),
    chart("long-vehicles", "vehicles", "Vehicles", "Those that made a trip in the month."),
  ],
  async answer(view, get) {
    const rows = await get<Figure>(reported(view, "trips_per_day"));
    const series = greatest(rows, (it) => -Date.parse(it.month))?.series;
    const own = rows.filter((it) => it.series === series);
    const [peak, last] = [greatest(own, (it) => it.value), own.at(-1)];
    if (!peak || !last) throw new Absent(NOT_REPORTED);
    const latest = `By the TLC’s report, its class “${series}” made ${whole(last.value)} trips a day in ${monthName(last.month)}`;
    return peak === last
      ? `${latest}, its most yet`
      : `${latest}, ${percent(1 - last.value / peak.value, 0)} below its peak of ${monthName(peak.month)}`;
  },
};
