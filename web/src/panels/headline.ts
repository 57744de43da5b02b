/** The tiles at the top of the page, each with its change on the year. */

import type { Chart } from "../chart/card";
import { type Answer, ask } from "../data/ask";
import { indent, type Query } from "../data/query";
import { h } from "../dom";
import { list, monthSpan, percent } from "../format";
import { shiftMonth } from "../months";
import { serviceOf, site } from "../site";
import { tiles } from "../tiles";
import { monthsOf, type View } from "../view";

type Figure = Answer<{ change_on_year?: number | null; coverage_change?: number | null }>;

/** Two sides that cover shares of their trips this far apart may not be alike. */
const COVERAGE_GAP = 0.02;

export const yearBefore = (month: string) => shiftMonth(month, -12);

/** Of the last year chosen, the months in which the same services are loaded, and whole, a year earlier. */
export function comparableMonths(view: View): string[] {
  const months = [...new Set(view.services.flatMap((it) => monthsOf(view, it)))].sort();
  const loaded = (month: string) =>
    String(view.services.filter((it) => serviceOf(it)?.months.includes(month)));
  const partial = view.services.flatMap((it) => serviceOf(it)?.partial_months ?? []);
  return months
    .filter((it) => it > yearBefore(months.at(-1) ?? "") && loaded(it) === loaded(yearBefore(it)))
    .filter((it) => !partial.includes(it) && !partial.includes(yearBefore(it)));
}

function query(view: View, intervals: boolean): Query {
  const metrics = Object.keys(site.headline);
  const now = ask(view, { metrics, intervals });
  const latest = comparableMonths(view);
  if (!latest.length) return now;
  const years = ask(view, { metrics, periods: { latest, before: latest.map(yearBefore) } });
  const side = (column: string, period: string) =>
    `max(case when period = '${period}' then ${column} end)`;
  const sql = `select * from (
  ${indent(now.sql)}
) left join (
  select metric,
    ${side("value", "latest")} / nullif(${side("value", "before")}, 0) - 1 as change_on_year,
    ${side("coverage", "latest")} - ${side("coverage", "before")} as coverage_change
  from (
    ${indent(indent(years.sql))}
  )
  group by metric
) using (metric)`;
  return { ...now, sql };
}

const isUneven = (row: Figure) =>
  row.change_on_year != null && Math.abs(row.coverage_change ?? 0) > COVERAGE_GAP;

function change(row: Figure): Node | undefined {
  if (row.change_on_year == null) return undefined;
  const size = percent(Math.abs(row.change_on_year));
  const direction =
    size === percent(0) ? "No change" : `${row.change_on_year < 0 ? "▼ Down" : "▲ Up"} ${size}`;
  return h("span", {}, h("b", {}, direction), ` on the year${isUneven(row) ? "*" : ""}`);
}

export const headline: Chart<Figure> = {
  id: "headline",
  title: "Headline figures",
  height: 112,
  lateIntervals: true,
  ownNotes: true,
  query,
  draw(rows, _, view) {
    const ordered = Object.keys(site.headline).flatMap((name) =>
      rows.filter((it) => it.metric === name),
    );
    const published = (row: Figure) => !view.active.length && site.headline[row.metric];
    return [tiles(ordered.map((row) => ({ ...published(row), ...row, change: change(row) })))];
  },
  notes(rows, view) {
    const months = comparableMonths(view);
    const methods = [...new Set(rows.flatMap((it) => it.method ?? []))];
    return [
      months.length
        ? `Change compares the whole months of ${monthSpan(months[0] ?? "", months.at(-1) ?? "")} with a year earlier.`
        : "The same months a year earlier are not loaded, so there is no change on the year.",
      rows.some(isUneven) && "*The two years record this for different shares of their trips.",
      `Ranges are 95% intervals${methods.length ? ` (${list(methods)})` : ""}.`,
    ];
  },
};
