/** Which trips a figure is about, in words. */

import { capital, list } from "./format";
import { describeMonths } from "./months";
import { serviceLabel, zoneName } from "./site";

/** The months of each service, and the filters that were really applied. */
export interface Scope {
  months: Record<string, string[]>;
  operator?: string;
  day_type?: string;
  borough?: string;
  zone?: number;
  destination?: number;
}

export const monthsIn = ({ months }: Scope) => [...new Set(Object.values(months).flat())].sort();

/** Services that have the same months share a clause. */
export function describeServices(months: Scope["months"]): string {
  const clauses = new Map<string, string[]>();
  for (const [service, own] of Object.entries(months)) {
    const span = describeMonths(own);
    clauses.set(span, [...(clauses.get(span) ?? []), serviceLabel(service).toLowerCase()]);
  }
  return [...clauses]
    .map(([span, names]) => `${list(names).replace("citi bike", "Citi Bike")} trips, ${span}`)
    .join("; ");
}

export function describeScope(scope: Scope): string[] {
  const { months, operator, day_type, borough, zone, destination } = scope;
  const place = zone === undefined ? borough : zoneName(zone);
  return [
    describeServices(months),
    operator,
    day_type && `${day_type}s`,
    place && `from ${place}`,
    destination && `to ${zoneName(destination)}`,
  ]
    .filter((it): it is string => Boolean(it))
    .map(capital);
}
