/** What the reader has chosen. It lives in the URL, so a view can be shared and Back works. */

import { allMonths, boroughs, operatorsOf, serviceOf, site, zoneOf } from "./site";

export const FILTERS = ["from", "to", "service", "operator", "day_type", "borough", "zone", "page"];

export interface View {
  from: string;
  to: string;
  services: string[];
  operator?: string;
  day_type?: string;
  borough?: string;
  zone?: number;
  /** The filters that narrow anything, by their names in `FILTER_LABELS`. */
  active: Filter[];
  /** A chart's own setting: the one in the URL if it is allowed, else the first allowed. */
  option(name: string, allowed: string[]): string;
}

export const FILTER_LABELS = {
  dates: "dates",
  service: "service",
  operator: "operator",
  day_type: "day type",
  borough: "borough",
  zone: "zone",
};
export type Filter = keyof typeof FILTER_LABELS;

export const defaultServices = () =>
  site.services.filter((it) => it.is_default).map((it) => it.service);

/** Only values that the release knows get through, whatever the URL says. */
function parse(url: URLSearchParams): View {
  const known = (name: string, allowed: string[]) => allowed.find((it) => it === url.get(name));
  const months = allMonths();
  const [first = "", last = first] = [months[0], months.at(-1)];
  const month = (name: string) => url.get(name)?.match(/^\d{4}-(0[1-9]|1[0-2])$/)?.[0];
  const [from = first, to = last] = [month("from") ?? first, month("to") ?? last].sort();
  const asked = url.get("service")?.split(",") ?? [];
  const chosen = site.services.map((it) => it.service).filter((name) => asked.includes(name));
  const services = chosen.length ? chosen : defaultServices();
  const narrowed = {
    operator: known("operator", operatorsOf(services)),
    day_type: known("day_type", ["weekday", "weekend"]),
    borough: known("borough", boroughs()),
    zone: zoneOf(Number(url.get("zone")))?.zone_id,
  };
  const set = {
    dates: from > first || to < last || url.has("to"),
    service: String(services) !== String(defaultServices()),
    ...narrowed,
  };
  return {
    from,
    to,
    services,
    ...narrowed,
    active: (Object.keys(set) as Filter[]).filter((name) => set[name]),
    option: (name, allowed) => known(name, allowed) ?? allowed[0] ?? "",
  };
}

let parsed: [search: string, view: View] | undefined;

export function currentView(): View {
  if (parsed?.[0] !== location.search)
    parsed = [location.search, parse(new URLSearchParams(location.search))];
  return parsed[1];
}

/** The months of a service that are loaded and chosen. */
export function monthsOf(view: View, service: string): string[] {
  return serviceOf(service)?.months.filter((it) => it >= view.from && it <= view.to) ?? [];
}

const listeners: (() => void)[] = [];
let search = location.search;

function announce(): void {
  // A jump to a panel is a history entry too, and changes no chart.
  if (search === location.search) return;
  search = location.search;
  for (const listener of listeners) listener();
}

addEventListener("popstate", announce);

export function onChange(listener: () => void): void {
  listeners.push(listener);
}

let isAmending = false;

/** Make a change as if from the address `before`, in place of the last change. */
export function amending(before: string, make: () => void): void {
  history.replaceState(null, "", before);
  isAmending = true;
  make();
  isAmending = false;
}

/** Set parameters of the URL. An empty value removes one. */
export function change(values: Record<string, string>): void {
  const url = new URL(location.href);
  for (const [name, value] of Object.entries(values)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  if (isAmending) history.replaceState(null, "", url);
  else if (url.href !== location.href) history.pushState(null, "", url);
  announce();
}

export const isZonePage = (view: View) =>
  view.zone !== undefined && view.option("page", ["", "zone"]) === "zone";

export function openZonePage(id: number): void {
  change({ page: "zone", zone: String(id), borough: "" });
}

export function pickZone(id: number | undefined): void {
  const { borough } = currentView();
  const elsewhere = id !== undefined && zoneOf(id)?.borough !== borough;
  change({
    zone: String(id ?? ""),
    ...(elsewhere && { borough: "" }),
    ...(id === undefined && { page: "" }),
  });
}
