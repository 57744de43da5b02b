/** The only way to a metric: its SQL from the catalogue, filled in over a published table. */

import { list } from "../format";
import { Absent, type Estimate, type Metric, metricOf, site, type Table } from "../site";
import type { View } from "../view";
import {
  caveatsOf,
  conditions,
  indent,
  inMonths,
  type Query,
  scopeOf,
  text,
  unreached,
  without,
} from "./query";

export interface Question {
  metrics: string[];
  by?: string[];
  intervals?: boolean;
  /** Ids that a dimension must equal, beyond the filters. */
  only?: Record<string, number>;
  /** Named sets of months that replace the date filter, and give a key `period`. */
  periods?: Record<string, string[]>;
  /** For each service, the months that replace the date filter. */
  months?: Record<string, string[]>;
}

/** A row of an answer, for a question `by` the keys of `K`. */
export type Answer<K = unknown> = Estimate & K & { metric: string };

const binned = (metrics: Metric[]) => metrics.flatMap((it) => it.binned ?? []);

/** The zone that a table split by zone would be asked about, if there is just one. */
function zoneAsked({ by_zone }: Table, view: View, only: Record<string, number>) {
  return by_zone
    ? (only[by_zone] ?? (by_zone === "pickup_zone" ? view.zone : undefined))
    : undefined;
}

/** Of the tables that can answer, the first of those that take the most filters. */
export function sourceOf(
  view: View,
  { metrics, by = [], only = {}, periods, months }: Question,
): [string, Table] | undefined {
  const defined = metrics.map(metricOf);
  const monthly = (periods ?? months) ? ["month"] : [];
  const needed = [...by, ...Object.keys(only), ...binned(defined), ...monthly];
  const cost = (table: Table) => {
    const { dimensions = {}, by_zone } = table;
    const byYear = view.active.includes("dates") && !dimensions.month ? 0.5 : 0;
    // One zone's rows are the least to fetch, and all of such a table is the most.
    const whole = by_zone && zoneAsked(table, view, only) === undefined;
    const fetching = whole ? 10 : by_zone && by_zone in only ? -0.25 : 0;
    return unreached(view, dimensions).length + byYear + fetching;
  };
  return Object.entries(site.tables)
    .filter(
      ([, { components, dimensions = {}, services = [] }]) =>
        (!services.length || view.services.every((it) => services.includes(it))) &&
        needed.every((it) => it in dimensions) &&
        defined.every((metric) => metric.components.every((it) => components?.includes(it))),
    )
    .sort(([, a], [, b]) => cost(a) - cost(b))[0];
}

/** The view's services that record a metric, or if none does, the services that do. */
export function recording(view: View, metric: string): View {
  const { services } = metricOf(metric);
  const chosen = view.services.filter((it) => services.includes(it));
  return services.length ? { ...view, services: chosen.length ? chosen : services } : view;
}

/** The metric that counts the trips behind a ratio or a quantile. A total needs none. */
export function sampleOf(metric: string): string | undefined {
  if (site.samples[`${metric}_sample`]) return `${metric}_sample`;
  return /ratio|quantile/.test(metricOf(metric).kind) ? "trips" : undefined;
}

function monthsSql(months: Record<string, string[]>): string {
  const tests = Object.entries(months)
    .filter(([, own]) => own.length)
    .map(([service, own]) => `service = ${text(service)} and ${inMonths(own)}`);
  return `(${tests.join("\n    or ") || "false"})`;
}

function select(
  columns: Record<string, string | undefined>,
  table: string,
  tests: string[],
  grouped = true,
): string {
  const listed = Object.entries(columns).map(([name, sql]) =>
    sql === name ? name : `${sql} as ${name}`,
  );
  return `select ${listed.join(",\n  ")}\nfrom ${table}\nwhere ${tests.join("\n  and ") || "true"}${grouped ? "\ngroup by all" : ""}`;
}

function periodSql(periods: Record<string, string[]>): string {
  const cases = Object.entries(periods).map(
    ([name, months]) => `when ${inMonths(months)} then ${text(name)}`,
  );
  return `case ${cases.join("\n    ")} end`;
}

/** One row for each metric and group: the keys, `metric`, `value` and `coverage`, and any interval. */
export function ask(view: View, question: Question): Query {
  const { only = {}, intervals = false, periods, months } = question;
  const by = [...(question.by ?? []), ...(periods ? ["period"] : [])];
  const metrics = question.metrics.map(metricOf);
  const [table, source] = sourceOf(view, question) ?? [];
  if (!table || !source?.dimensions) {
    throw new Absent(
      `No published table has ${list(question.metrics)}${by.length ? ` by ${list(by)}` : ""}.`,
    );
  }
  const period = periods && { period: periodSql(periods) };
  const has: Record<string, string> = { ...source.dimensions, ...period };
  const days = { ...site.tables.calendar?.dimensions, ...period };
  const filtered = (dimensions: Record<string, string>) =>
    periods
      ? [...conditions(without(view, "dates"), dimensions), "period is not null"]
      : months
        ? [...conditions(without(view, "dates"), dimensions), monthsSql(months)]
        : conditions(view, dimensions);
  const grain = (intervals && ["date", "month", "year"].find((it) => it in has)) || "";
  const start = (dimensions: Record<string, string>, keys: string[]) => ({
    ...Object.fromEntries(keys.map((it) => [it, dimensions[it]])),
    _service: "service",
    _date: dimensions[grain] ?? "date '2000-01-01'",
  });
  const keys = by.length ? by : ["_all"];
  // A plain sum groups its facts itself, so they are passed as they are.
  const grouped = metrics.length > 1 || metrics[0]?.kind !== "sum";
  const components = metrics
    .flatMap((it) => it.components)
    .map((it) => [it, grouped ? `sum(${it})` : it]);
  const tests = [
    ...filtered(has),
    ...Object.entries(only).map(([name, id]) => `${has[name]} = ${id}`),
  ];
  const facts = select(
    {
      ...start({ ...has, _all: "true" }, [...keys, ...binned(metrics)]),
      ...Object.fromEntries(components),
    },
    table,
    tests,
    grouped,
  );
  const shared = Object.fromEntries(Object.entries(days).filter(([name]) => name in has));
  const calendar = select(
    {
      ...start(
        days,
        by.filter((it) => it in days),
      ),
      days: "count(*)",
    },
    "calendar",
    filtered(shared),
  );
  const parts = intervals ? "value, low, high, method, coverage" : "value, coverage";
  const answers = metrics.map(({ name, sql, value_sql }) => {
    const filled = (intervals ? sql : value_sql)
      .replaceAll("{keys}", keys.join(", "))
      .replaceAll("{facts}", "_facts")
      .replaceAll("{calendar}", "_calendar");
    return `select ${[...by, `${text(name)} as metric`, parts].join(", ")}\nfrom (\n  ${indent(filled)}\n)`;
  });
  const body = answers.join("\nunion all\n");
  const once = body.split("_facts").length > 2 ? "materialized " : "";
  const loaded = body.includes("_calendar") ? `, _calendar as (\n  ${indent(calendar)}\n)` : "";
  const scope = scopeOf(months ? without(view, "dates") : view, has);
  const recorded = Object.entries(scope.months)
    .map(([service, own]) => [service, months ? (months[service] ?? []) : own] as const)
    .filter(([service, own]) => own.length && metrics.some((it) => it.services.includes(service)));
  return {
    scope: {
      ...scope,
      months: Object.fromEntries(recorded),
      zone: only.pickup_zone ?? scope.zone,
      destination: only.dropoff_zone,
    },
    sql: `with _facts as ${once}(\n  ${indent(facts)}\n)${loaded}\n${body}`,
    caveats: caveatsOf(view, has),
    zone: zoneAsked(source, view, only),
  };
}

/** The same, in the order of its keys. */
export function askInOrder(view: View, question: Question): Query {
  const query = ask(view, question);
  return {
    ...query,
    sql: `${query.sql}\norder by ${[...(question.by ?? []), "metric"].join(", ")}`,
  };
}
