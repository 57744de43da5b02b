/** The question that the reader has put together, as SQL and as a command. */

import { chosen, type Setting } from "../chart/card";
import { ask, recording, sampleOf, sourceOf } from "../data/ask";
import { indent, type Query, read, without } from "../data/query";
import { words } from "../format";
import type { Options } from "../menu";
import { monthsArgument, monthsBetween, shiftMonth } from "../months";
import { monthsIn } from "../scope";
import { Absent, metricOf, serviceOf, site } from "../site";
import { monthsOf, type View } from "../view";

/** How long each period is, for the dimensions that are periods. */
export const PERIODS: Record<string, string> = {
  date: "1 day",
  week: "7 days",
  month: "1 month",
  quarter: "3 months",
  year: "1 year",
};

export const NOT_RECORDED = "No trips that record this match these filters.";

export const metric: Setting = {
  name: "explore",
  label: "Metric",
  options: () => Object.values(site.metrics).map((it) => [it.name, it.label]),
};

const inScope = (view: View) => recording(view, chosen(view, metric));

export const split: Setting = {
  name: "by",
  label: "By",
  options(view) {
    const metrics = [chosen(view, metric)];
    return [...new Set(["month", ...Object.keys(site.dimensions)])]
      .filter((it) => sourceOf(inScope(view), { metrics, by: [it] }))
      .map((it): Options[0] => [it, words(it)]);
  },
};

export const earlier: Setting = {
  name: "vs",
  label: "Compared with",
  options(view) {
    const by = chosen(view, split);
    const question = { metrics: [chosen(view, metric)], by: [by], months: {} };
    const all: Options = [
      ["", "Nothing"],
      ["year", "A year earlier"],
      ["previous", "The months just before"],
    ];
    const isMonthly = sourceOf(inScope(view), question) && !/^(date|week|quarter)$/.test(by);
    return all.slice(0, !isMonthly ? 1 : by === "year" ? 2 : 3);
  },
};

const lagOf = (view: View) =>
  chosen(view, earlier) === "year" ? 12 : monthsBetween(view.from, view.to) + 1;

/** Each service's chosen months that it also has on the earlier side. A month that is cut short is left out. */
function pairedMonths(view: View): Record<string, string[]> {
  const { services } = inScope(view);
  const partial = services.flatMap((it) => serviceOf(it)?.partial_months ?? []);
  const paired = services.map((service) => {
    const isWhole = (month: string) =>
      !partial.includes(month) && serviceOf(service)?.months.includes(month);
    return [
      service,
      monthsOf(view, service).filter((it) => isWhole(it) && isWhole(shiftMonth(it, -lagOf(view)))),
    ] as const;
  });
  if (paired.some(([, own]) => own.length)) return Object.fromEntries(paired);
  throw new Absent("None of these months is loaded on both sides. Choose later dates to compare.");
}

function side(view: View, intervals: boolean, months?: Record<string, string[]>): Query {
  const [name, by] = [chosen(view, metric), chosen(view, split)];
  const question = { metrics: [name], by: [by], months };
  const values = ask(inScope(view), { ...question, intervals });
  const sample = sampleOf(name);
  const counting = { ...question, metrics: [name, sample ?? name] };
  const tables = [question, counting].map((it) => sourceOf(inScope(view), it)?.[0]);
  if (!sample || tables[0] !== tables[1]) return values;
  const counted =
    metricOf(name).kind === "quantile" ? "round(counts.value * figures.coverage)" : "counts.value";
  const sql = `select figures.*, ${counted} as "sample"
from (
  ${indent(values.sql)}
) as figures inner join (
  ${indent(ask(inScope(view), counting).sql)}
) as counts on counts.metric = '${sample}' and counts.${by} is not distinct from figures.${by}`;
  return { ...values, sql };
}

/** Says of each year, quarter, month or week how many of its days every service has, if not all. */
function partialSql(view: View, { scope }: Query): string {
  const by = chosen(view, split);
  const calendar = site.tables.calendar?.dimensions ?? {};
  const services = Object.keys(scope.months);
  const held = Object.entries(scope.months).map(
    ([service, own]) =>
      `service = '${service}' and strftime(month, '%Y-%m') in ('${own.join("', '")}')`,
  );
  return read(
    without({ ...view, services }, "dates", "day_type"),
    "calendar",
    calendar,
    (from) => `select period, case when days < length then days || ' of ' || length || ' days'
  when services < ${services.length} then services || ' of ${services.length} services' end as partial
from (
  select period, min(days) as days, count(*) as services,
    datediff('day', min(start), min(start) + interval '${PERIODS[by]}') as length
  from (
    select ${calendar[by]} as period, service, count(*) as days, min(date_trunc('${by}', date)) as start
    from ${from} and (${held.join(" or ") || "false"})
    group by 1, 2
  )
  group by 1
)`,
  ).sql;
}

export function explored(view: View, intervals: boolean): Query {
  const by = chosen(view, split);
  const months = chosen(view, earlier) ? pairedMonths(view) : undefined;
  const later = side(view, intervals, months);
  if (!monthsIn(later.scope).length) throw new Absent(NOT_RECORDED);
  const columns = [`later.* exclude (${by})`];
  const joins = [];
  let key = `later.${by}`;
  if (months) {
    const lag = lagOf(view);
    const shifted = Object.entries(months).map(([service, own]) => [
      service,
      own.map((it) => shiftMonth(it, -lag)),
    ]);
    const moved =
      { month: `(earlier.month + interval ${lag} month)::date`, year: "earlier.year + 1" }[by] ??
      `earlier.${by}`;
    // A row that has no trips on one side has a total of 0 there.
    const total = (own: string) =>
      /sum|per_day/.test(metricOf(chosen(view, metric)).kind)
        ? `case when ${own}.metric is null then 0 else ${own}.value end`
        : `${own}.value`;
    joins.push(
      `full join (\n  ${indent(side(view, false, Object.fromEntries(shifted)).sql)}\n) as earlier on ${moved} is not distinct from ${key}`,
    );
    key = `coalesce(${key}, ${moved})`;
    columns[0] = `later.* exclude (${by}, metric) replace (${total("later")} as value)`;
    columns.push(
      `${total("earlier")} as value_before`,
      `case when ${total("earlier")} > 0 then ${total("later")} / ${total("earlier")} - 1 end as change`,
    );
  }
  if (by in PERIODS && by !== "date") {
    joins.push(`left join (\n  ${indent(partialSql(view, later))}\n) on period = ${key}`);
    columns.push("partial");
  }
  if (by.endsWith("_zone")) {
    joins.push(`left join dim_zone on zone_id = ${key}`);
    columns.unshift("zone");
  }
  const sql = `select ${key} as ${by}, ${columns.join(",\n  ")}
from (
  ${indent(later.sql)}
) as later
${joins.join("\n")}
order by 1`;
  return { ...later, sql };
}

const quoted = (word: string) =>
  /^[\w.,=-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;

/** With the filters that the page really applied, so that both give the same values. */
export function command(view: View): string {
  const { scope } = explored(view, false);
  const months = monthsIn(scope);
  const { operator, day_type, borough, zone: pickup_zone } = scope;
  const filters = Object.entries({ operator, day_type, borough, pickup_zone }).filter(
    ([, it]) => it,
  );
  const before = monthsArgument(months.map((it) => shiftMonth(it, -lagOf(view))));
  const vs = chosen(view, earlier).replace("previous", before);
  return [
    ...["cityflow", "metric", chosen(view, metric), "--by", chosen(view, split)],
    ...["--services", Object.keys(scope.months).join(), "--months", monthsArgument(months)],
    ...filters.flatMap(([name, value]) => ["--where", `${name}=${value}`]),
    ...(vs ? ["--vs", vs] : []),
  ]
    .map(quoted)
    .join(" ");
}
