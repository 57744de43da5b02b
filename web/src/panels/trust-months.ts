/** The charts of data quality that have a cell for each month. */

import * as Plot from "@observablehq/plot";
import { utcMonth } from "d3";
import { type Chart, chosen, type Setting } from "../chart/card";
import { ACCENT, INK, MUTED, PAPER, ramp } from "../chart/colour";
import { plot, timeAxis, toDate, yAxis } from "../chart/plot";
import type { Lines } from "../chart/tooltip";
import { read } from "../data/query";
import { dollars, monthName, portion, tick, whole } from "../format";
import { serviceLabel } from "../site";
import type { View } from "../view";

export const MONTHLY = { service: "service", month: "source_month" };
export const NO_MONTHS = "No month is loaded for these dates and services.";

interface Strips<R> {
  name(row: R): string;
  fill(row: R): string;
  /** A cell that gets a mark in place of a value. */
  marked?(row: R): string;
  tip(row: R): Lines;
  rowHeight: number;
}

function strips<R extends { source_month: string }>(
  rows: R[],
  width: number,
  { name, fill, marked, tip, rowHeight }: Strips<R>,
): Element {
  const names = [...new Set(rows.map(name))];
  const start = (it: R) => toDate(it.source_month);
  const cell = { x1: start, x2: (it: R) => utcMonth.offset(start(it)), y: name };
  const marginLeft = Math.min(width * 0.45, 14 + 6.4 * Math.max(...names.map((it) => it.length)));
  const months = new Set(rows.map((it) => it.source_month)).size;
  return plot<R>(
    {
      width: Math.min(width, marginLeft + 16 + months * 90),
      height: names.length * rowHeight + 26,
      marginLeft,
      marginRight: 16,
      marginTop: 2,
      x: { type: "utc" },
      y: { domain: names, padding: 0 },
      marks: [
        yAxis({ lineWidth: marginLeft / 12, textOverflow: "ellipsis" }),
        timeAxis(rows.map(start), width - marginLeft),
        // A gap shows this line, where the palest class would be hard to tell from nothing.
        Plot.ruleY(names, { stroke: MUTED, strokeDasharray: "2 3" }),
        Plot.barX(rows, {
          ...cell,
          fill,
          stroke: PAPER,
          strokeWidth: width > 600 ? 1 : 0.4,
        }),
        marked &&
          Plot.text(rows.filter(marked), {
            x: (it) => new Date(+start(it) + 15 * 864e5),
            y: name,
            text: marked,
            fill: ACCENT,
            fontWeight: 800,
            fontSize: 15,
          }),
        Plot.barX(rows, Plot.pointer({ ...cell, stroke: INK, strokeWidth: 2 })),
      ],
    },
    tip,
  );
}

export interface Audit {
  service: string;
  source_month: string;
  is_loaded: boolean;
  failed_stage: string | null;
  source_rows: number;
  clean_rows: number;
  quarantined_rows: number;
  source_usd: number;
  clean_usd: number;
  withheld_usd: number;
  quarantined_usd: number;
  balances: boolean;
}

export const audits = (view: View) =>
  read(
    view,
    "mart_source_freshness",
    MONTHLY,
    (
      from,
    ) => `select service, source_month, is_loaded, failed_stage, source_rows, clean_rows, quarantined_rows,
  source_usd, clean_usd, withheld_usd, quarantined_usd,
  source_rows = clean_rows + quarantined_rows
    and source_usd = clean_usd + withheld_usd + quarantined_usd as balances
from (select service, source_month, is_loaded, failed_stage from ${from})
left join mart_source_audit using (service, source_month)
order by service desc, source_month`,
  );

export const identity: Chart<Audit> = {
  id: "identity",
  title: "Every source row is accounted for",
  subtitle:
    "Each cell is one month’s file, in which source rows must equal trips kept plus rows set aside.",
  height: 130,
  empty: NO_MONTHS,
  query: audits,
  draw(rows, width) {
    const scale = ramp([0.001, 0.005, 0.01, 0.02, 0.05]);
    const isBad = (it: Audit) => it.failed_stage !== null || (it.is_loaded && !it.balances);
    const chart = strips(rows, width, {
      name: (it) => serviceLabel(it.service),
      fill: (it) =>
        it.is_loaded ? scale.colour(it.quarantined_rows / it.source_rows) : "transparent",
      marked: (it) => (isBad(it) ? "×" : ""),
      rowHeight: 30,
      tip: (it) => [
        `${serviceLabel(it.service)}, ${monthName(it.source_month)}`,
        it.failed_stage && `The last build failed at ${it.failed_stage}.`,
        it.is_loaded
          ? `${whole(it.source_rows)} rows ${it.balances ? "=" : "≠"} ${whole(it.clean_rows)} kept + ${whole(it.quarantined_rows)} set aside`
          : "Not loaded",
        it.is_loaded &&
          `${dollars(it.source_usd)} = ${dollars(it.clean_usd)} kept + ${dollars(it.withheld_usd)} withheld + ${dollars(it.quarantined_usd)} set aside`,
      ],
    });
    return [scale.legend("Rows set aside", (it) => tick(it, "share")), chart];
  },
  notes: (rows) => [
    rows.some((it) => !it.is_loaded) && "A dashed month is not loaded.",
    rows.some((it) => it.failed_stage) && "A cross marks a month that failed.",
  ],
};

const nullService: Setting = {
  name: "nulls",
  label: "Service",
  options: (view) => view.services.map((it) => [it, serviceLabel(it)]),
};

interface NullRate {
  source_month: string;
  column_name: string;
  null_rate: number;
}

export const nullRates: Chart<NullRate> = {
  id: "null-rates",
  title: "What the files leave blank",
  subtitle:
    "The share of trips with no value in each column. A gap is a month in which the column did not exist.",
  height: 420,
  settings: [nullService],
  empty: "No column has blanks in these months.",
  query: (view) =>
    read(
      { ...view, services: [chosen(view, nullService)] },
      "mart_null_rates",
      MONTHLY,
      (from) => `select source_month, column_name, null_rate
from ${from}
qualify (max(null_rate) over (partition by column_name) > 0
    or count(*) over (partition by column_name) < dense_rank() over (order by source_month)
      + dense_rank() over (order by source_month desc) - 1)
  and min(null_rate) over (partition by column_name) < 1
order by column_name, source_month`,
    ),
  draw(rows, width) {
    const scale = ramp([0.001, 0.01, 0.05, 0.1, 0.25, 0.5]);
    const chart = strips(rows, width, {
      name: (it) => it.column_name,
      fill: (it) => (it.null_rate < 1 ? scale.colour(it.null_rate) : "transparent"),
      rowHeight: 20,
      tip: (it) => [
        it.column_name,
        monthName(it.source_month),
        it.null_rate < 1
          ? `Blank for ${portion(it.null_rate)} of trips`
          : "Not recorded that month",
      ],
    });
    return [
      scale.legend("Blank", (it) => tick(it, "share"), ["Did not exist", MUTED, "gap"]),
      chart,
    ];
  },
  notes: () => [
    "Columns that are never blank, or always, are left out. A value withheld by a flag counts as blank.",
  ],
};
