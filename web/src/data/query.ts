/** A query with what the reader should know about it, and the filters that a table can take. */

import { list } from "../format";
import { runsOf } from "../months";
import type { Scope } from "../scope";
import { Absent, site } from "../site";
import { FILTER_LABELS, type Filter, type View } from "../view";

export interface Query {
  sql: string;
  scope: Scope;
  /** How the filters fell short, if they did. */
  caveats: string[];
  zone?: number;
}

export const text = (value: string) => `'${value.replaceAll("'", "''")}'`;
export const indent = (sql: string) => sql.replaceAll("\n", "\n  ");

/** A test for these months, which are in order. A run with no gap is quicker to test and to read. */
export function inMonths(months: string[]): string {
  const days = months.map((it) => `'${it}-01'`);
  const unbroken = runsOf(months).length === 1;
  return unbroken ? `month between ${days[0]} and ${days.at(-1)}` : `month in (${days.join(", ")})`;
}

/** The dimension that each filter tests, other than the dates. */
export const TESTED = {
  service: "service",
  operator: "operator",
  day_type: "day_type",
  borough: "borough",
  zone: "pickup_zone",
};

/** The filters as conditions, given the SQL of each dimension that a table has. */
export function conditions(view: View, has: Record<string, string | undefined>): string[] {
  const everyService = view.services.length === site.services.length;
  const tests =
    has.service && !everyService
      ? [`${has.service} in (${view.services.map(text).join(", ")})`]
      : [];
  if (view.active.includes("dates")) {
    if (has.month) tests.push(`${has.month} between '${view.from}-01' and '${view.to}-01'`);
    else if (has.year)
      tests.push(`${has.year} between ${view.from.slice(0, 4)} and ${view.to.slice(0, 4)}`);
  }
  for (const filter of ["operator", "day_type", "borough", "zone"] as const) {
    const [value, column] = [view[filter], has[TESTED[filter]]];
    if (value === undefined || !column) continue;
    tests.push(
      `${/\s/.test(column) ? `(${column})` : column} = ${typeof value === "string" ? text(value) : value}`,
    );
  }
  return tests;
}

export function unreached(view: View, has: Record<string, string | undefined>): Filter[] {
  return view.active.filter((it) => !(it === "dates" ? (has.month ?? has.year) : has[TESTED[it]]));
}

export function caveatsOf(view: View, has: Record<string, string | undefined>): string[] {
  const missed = unreached(view, has).map((it) => FILTER_LABELS[it]);
  const caveats = missed.length ? [`Not filtered by ${list(missed, "disjunction")}.`] : [];
  const [first, last] = [view.from.slice(0, 4), view.to.slice(0, 4)];
  const widened = site.services
    .flatMap((it) => (view.services.includes(it.service) ? it.months : []))
    .some(
      (it) => (it.startsWith(first) && it < view.from) || (it.startsWith(last) && it > view.to),
    );
  if (!has.month && has.year && widened) {
    caveats.push(
      `Kept by year, so this shows all of ${first === last ? first : `${first} to ${last}`}.`,
    );
  }
  return caveats;
}

/** What a table with these dimensions shows under the filters. */
export function scopeOf(view: View, has: Record<string, string | undefined>): Scope {
  const years = [`${view.from.slice(0, 4)}-01`, `${view.to.slice(0, 4)}-12`];
  const [from = "", to = "9999"] = has.month ? [view.from, view.to] : has.year ? years : [];
  const operator = has.operator && view.operator;
  const months = site.services
    .filter((it) => has.service && view.services.includes(it.service))
    .filter((it) => !operator || it.operators.includes(operator))
    .map((it) => [it.service, it.months.filter((month) => month >= from && month <= to)] as const)
    .filter(([, own]) => own.length);
  return {
    months: Object.fromEntries(months),
    operator,
    day_type: has.day_type && view.day_type,
    borough: has.borough && view.borough,
    zone: has.pickup_zone ? view.zone : undefined,
  };
}

export const withCaveat = (query: Query, caveat: string): Query => ({
  ...query,
  caveats: [...query.caveats, caveat],
});

export function without(view: View, ...filters: Exclude<Filter, "service">[]): View {
  const cleared = Object.fromEntries(filters.map((it) => [it, undefined]));
  const dates = filters.includes("dates") && { from: "0000-01", to: "9999-12" };
  return { ...view, ...cleared, ...dates, active: view.active.filter((it) => !(it in cleared)) };
}

/** A query of a mart or a statistics table. `has` names its columns that the filters can test. */
export function read(
  view: View,
  table: string,
  has: Record<string, string>,
  sql: (source: string) => string,
): Query {
  if (!site.tables[table]) throw new Absent(`This release has no table ${table}.`);
  const where = conditions(view, has).join("\n  and ") || "true";
  return {
    sql: sql(`${table}\nwhere ${where}`),
    scope: scopeOf(view, has),
    caveats: caveatsOf(view, has),
  };
}

/** A query over another's result, which it knows as `answer`. */
export function refine(query: Query, sql: string): Query {
  return { ...query, sql: `with answer as (\n  ${indent(query.sql)}\n)\n${sql}` };
}
