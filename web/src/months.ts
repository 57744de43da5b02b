/** Months as `YYYY-MM` text. */

import { monthSpan } from "./format";

const ordinal = (month: string) => Number(month.slice(0, 4)) * 12 + Number(month.slice(5, 7)) - 1;

export const monthsBetween = (first: string, last: string) => ordinal(last) - ordinal(first);

export function shiftMonth(month: string, by: number): string {
  const at = ordinal(month) + by;
  return `${Math.floor(at / 12)}-${String((at % 12) + 1).padStart(2, "0")}`;
}

/** The first and last of each run with no gap, of months that are in order. */
export function runsOf(months: string[]): [first: string, last: string][] {
  const runs: [string, string][] = [];
  for (const month of months) {
    const run = runs.at(-1);
    if (run && shiftMonth(run[1], 1) === month) run[1] = month;
    else runs.push([month, month]);
  }
  return runs;
}

export function describeMonths(months: string[]): string {
  const span = monthSpan(months[0] ?? "", months.at(-1) ?? "");
  return runsOf(months).length > 1 ? `${months.length} months from ${span}` : span;
}

/** As the command line takes them. */
export const monthsArgument = (months: string[]) =>
  runsOf(months)
    .map((run) => [...new Set(run)].join(".."))
    .join(",");
