import { sum } from "d3";
import type { Chart } from "../chart/card";
import { ACCENT, MUTED, serviceColour } from "../chart/colour";
import type { Panel } from "../chart/panel";
import { bars, lines, rowTips } from "../chart/plot";
import { table } from "../chart/table";
import { read } from "../data/query";
import { h } from "../dom";
import {
  count,
  dollars,
  monthName,
  monthSpan,
  portion,
  signed,
  spoken,
  whole,
  words,
} from "../format";
import { runsOf } from "../months";
import { Absent, serviceLabel, site } from "../site";
import { type Audit, audits, identity, MONTHLY, NO_MONTHS, nullRates } from "./trust-months";

interface Tally {
  rule: string;
  value: number;
  total?: number;
}

const rule = (it: Tally) => h("span", {}, words(it.rule), h("small", {}, site.rules[it.rule]));
const ruleTip = (it: Tally) => [words(it.rule), site.rules[it.rule], count(it.value, "row")];

const quarantine: Chart<Tally> = {
  id: "quarantine",
  title: "Rows set aside, and why",
  subtitle: "A row is quarantined only if it is not a trip of that month.",
  half: true,
  empty: "No row was quarantined.",
  query: (view) =>
    read(
      view,
      "mart_quarantine",
      MONTHLY,
      (from) => `select rule, sum(quarantined_rows) as value, sum(total_usd) as total
from ${from}
group by rule
having value > 0
order by value desc, rule`,
    ),
  draw: (rows) => [
    rowTips(
      table(rows, [
        { label: "Rule", cell: rule },
        {
          label: "Rows",
          cell: bars(
            rows,
            (it) => it.value,
            whole,
            () => ACCENT,
          ),
        },
        { label: "Dollars", numeric: true, cell: (it) => dollars(it.total, 0) },
      ]),
      rows,
      ruleTip,
    ),
  ],
};

const flags: Chart<Tally> = {
  id: "flags",
  title: "Trips kept with a value withheld",
  subtitle: "One bad measurement becomes unknown, and the trip still counts.",
  half: true,
  empty: "No trip was flagged.",
  query: (view) =>
    read(
      view,
      "mart_flags",
      MONTHLY,
      (from) => `select flag as rule, sum(flagged_rows) as value
from ${from}
group by flag
having value > 0
order by value desc, flag`,
    ),
  draw: (rows) => [
    rowTips(
      table(rows, [
        { label: "Flag", cell: rule },
        {
          label: "Trips",
          cell: bars(
            rows,
            (it) => it.value,
            whole,
            () => MUTED,
          ),
        },
      ]),
      rows,
      ruleTip,
    ),
  ],
};

interface Freshness {
  service: string;
  newest: string | null;
  lag_days: number | null;
  loaded: number;
  missing: string | null;
  failed: string | null;
}

const listed = (condition: string) =>
  `string_agg(case when ${condition} then strftime(source_month, '%Y-%m') end, ', ' order by source_month)`;

const freshness: Chart<Freshness> = {
  id: "freshness",
  title: "How fresh, and how complete",
  subtitle: "A month that failed keeps its last good version, if it had one.",
  half: true,
  height: 160,
  query(view) {
    // A service whose every month failed is in no filter, and is listed all the same.
    const has: Record<string, string> = view.active.includes("service")
      ? { service: "service" }
      : {};
    return read(
      view,
      "mart_source_freshness",
      has,
      (
        from,
      ) => `select service, max(case when is_latest then source_month end) as newest, max(lag_days) as lag_days,
  count(case when is_loaded then 1 end) as loaded,
  ${listed("not is_loaded")} as missing,
  ${listed("failed_stage is not null")} as failed
from ${from}
group by service
order by service desc`,
    );
  },
  draw(rows) {
    const months = (text: string | null) =>
      text
        ? h(
            "b",
            { class: "bad" },
            runsOf(text.split(", "))
              .map((run) => monthSpan(...run))
              .join(", "),
          )
        : "None";
    const fresh = table(rows, [
      {
        label: "Service",
        cell: (it) =>
          h("span", {}, serviceLabel(it.service), h("small", {}, count(it.loaded, "month"))),
      },
      {
        label: "Newest",
        cell: (it) =>
          it.newest
            ? h(
                "span",
                {},
                monthName(it.newest),
                h("small", {}, `${count(it.lag_days ?? 0, "day")} old`),
              )
            : "None",
      },
      { label: "Missing", cell: (it) => months(it.missing) },
      { label: "Failed", cell: (it) => months(it.failed) },
    ]);
    return [
      rowTips(fresh, rows, (it) => [
        serviceLabel(it.service),
        `${count(it.loaded, "month")} loaded`,
        it.failed && "cityflow status says why a month failed.",
      ]),
    ];
  },
  notes: () => ["Ages are from the month's end to the day of this release."],
};

interface Check {
  name: string;
  passed: boolean;
  message: string;
}

const checks: Chart<Check> = {
  id: "checks",
  title: "What this release checked",
  subtitle:
    "Trips are reconciled with rollups as each month is built, and rollups with this page’s files.",
  half: true,
  height: 260,
  query: (view) =>
    read(
      view,
      "checks",
      {},
      (from) =>
        `select name, passed, message from ${from} order by passed, name not like '%reconcile%', name`,
    ),
  draw(rows) {
    const isRoutine = (it: Check) => it.passed && it.message.startsWith("The dbt test");
    const routine = {
      name: "dbt_tests",
      passed: true,
      message: `${count(rows.filter(isRoutine).length, "dbt test")} of the marts found no failing row.`,
    };
    const shown = [...rows.filter((it) => !isRoutine(it)), routine];
    const results = table(shown, [
      {
        label: "Result",
        cell: (it) =>
          it.message.startsWith("Nothing to compare")
            ? "Not run"
            : h(
                "b",
                { class: it.passed ? "good" : "bad" },
                it.passed ? "✓ Pass" : "!\u00a0Warning",
              ),
      },
      { label: "Check", cell: (it) => it.message },
    ]);
    return [rowTips(results, shown, (it) => [words(it.name), it.message])];
  },
};

interface Gap {
  service: string;
  source_month: string;
  trips_gap: number | null;
  farebox_gap: number | null;
}

const NO_REPORT =
  "The TLC’s monthly report is not loaded for these months. To compare with it, build with --report.";

function agreement(id: string, column: "trips_gap" | "farebox_gap", title: string): Chart<Gap> {
  return {
    id,
    title,
    subtitle: "How far our figure per day is above or below the one in the TLC’s monthly report.",
    half: true,
    empty: NO_REPORT,
    query(view) {
      if (site.synthetic_note)
        throw new Absent("Generated trips are not compared with the TLC’s report.");
      if (!site.tables.mart_tlc_report) throw new Absent(NO_REPORT);
      return read(
        view,
        "mart_tlc_report",
        MONTHLY,
        (from) => `select service, source_month, ${column}
from ${from}
  and ${column} is not null
order by source_month, service`,
      );
    },
    draw(rows, width) {
      const points = rows.map((it) => ({
        series: it.service,
        at: it.source_month,
        value: it[column],
      }));
      return lines(points, width, {
        name: serviceLabel,
        colour: serviceColour,
        tick: (it) => signed(it, Math.round(it * 1000) % 10 ? 1 : 0),
        format: (it) => signed(it, 2),
      });
    },
  };
}

export const trust: Panel = {
  id: "trust",
  label: "Data quality",
  question: "Can you trust these numbers?",
  charts: [
    identity,
    quarantine,
    flags,
    nullRates,
    freshness,
    checks,
    agreement("report-trips", "trips_gap", "Trips, against the TLC’s count"),
    agreement("report-farebox", "farebox_gap", "Farebox, against the TLC’s"),
  ],
  async answer(view, get) {
    const months = await get<Audit>(audits(view));
    const rows = months.filter((it) => it.is_loaded);
    if (!rows.length) throw new Absent(NO_MONTHS);
    const source = sum(rows, (it) => it.source_rows);
    const broken = rows.filter((it) => !it.balances).length;
    if (broken)
      return `Not yet: ${broken} of ${count(rows.length, "monthly file")} do not add up to their source`;
    const failures = months.filter((it) => it.failed_stage).length;
    const failed = failures ? `, but the last build failed for ${count(failures, "file")}` : "";
    return `All ${spoken(source)} source rows in ${count(rows.length, "monthly file")} are accounted for, to the row and to the cent, with ${portion(sum(rows, (it) => it.quarantined_rows) / source)} set aside${failed}`;
  },
};
