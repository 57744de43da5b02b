/** The release's index, which the build writes beside the data. */

export interface DataFile {
  name: string;
  size: number;
  rows: number;
  footer: number;
  columns: Record<string, [start: number, end: number]>;
  zones: [start: number, end: number, first: number, last: number][];
}

export interface Table {
  description: string;
  files: DataFile[];
  dimensions?: Record<string, string>;
  components?: string[];
  /** The only services that it holds, if it does not hold all. */
  services?: string[];
  /** The column by which it can be fetched one zone at a time. */
  by_zone?: string | null;
}

export interface Metric {
  name: string;
  label: string;
  description: string;
  formula: string;
  unit: string;
  kind: "sum" | "ratio" | "per_day" | "quantile";
  interval: string;
  components: string[];
  binned: string | null;
  sql: string;
  /** The same without its interval, which is quicker. */
  value_sql: string;
  /** The services that record it. */
  services: string[];
}

export interface Estimate {
  value: number | null;
  /** Undefined where no interval was asked for, and null where there is too little data. */
  low?: number | null;
  high?: number | null;
  method?: string | null;
  coverage: number | null;
}

export interface Service {
  service: string;
  label: string;
  is_default: boolean;
  months: string[];
  /** Those of its months whose files lack some days. */
  partial_months: string[];
  operators: string[];
}

export interface Zone {
  zone_id: number;
  zone: string;
  borough: string;
  is_mapped: boolean;
}

interface Site {
  synthetic_note: string | null;
  released: string;
  release: string;
  citation: string;
  map: string | null;
  is_schematic: boolean;
  services: Service[];
  failed: { service: string; month: string; is_loaded: boolean }[];
  zones: Zone[];
  licence_classes: string[];
  headline: Record<string, Estimate>;
  tables: Record<string, Table>;
  metrics: Record<string, Metric>;
  /** For a ratio NAME, the count of the trips that it rests on, as NAME_sample. */
  samples: Record<string, Metric>;
  dimensions: Record<string, { values: string[]; is_binned: boolean }>;
  components: Record<string, { description: string }>;
  rules: Record<string, string>;
}

/** Empty until `loadSite` resolves, which is before anything is drawn. */
export const site = {} as Site;

export async function fetchData(name: string, options?: RequestInit): Promise<Response> {
  const response = await fetch(`data/${name}`, options);
  if (response.ok) return response;
  const hint =
    response.status === 404 ? " A newer release may have replaced it: reload the page." : "";
  throw new Error(`The server answered ${response.status} for ${name}.${hint}`);
}

export async function loadSite(): Promise<void> {
  Object.assign(site, await (await fetchData("manifest.json")).json());
}

/** Something that this release, or these filters, cannot show. It is a state, and no fault. */
export class Absent extends Error {}

export function metricOf(name: string): Metric {
  const metric = site.metrics[name] ?? site.samples[name];
  if (!metric) throw new Absent(`This release does not define the metric ${name}.`);
  return metric;
}

export const hasRows = (table: string) => site.tables[table]?.files.some((it) => it.rows) ?? false;

export function sourceCredit(): string {
  const bikes = serviceOf("citibike") ? " Bike rides: Citi Bike, operated by Lyft." : "";
  return (
    site.synthetic_note ??
    `Taxi and for-hire trip records and taxi zones: New York City Taxi and Limousine Commission.${bikes}`
  );
}

export const serviceOf = (name: string) => site.services.find((it) => it.service === name);
export const serviceLabel = (name: string) => serviceOf(name)?.label ?? name;
export const zoneOf = (id: number) => site.zones.find((it) => it.zone_id === id);
export const zoneName = (id: number) => zoneOf(id)?.zone ?? `Zone ${id}`;
export const boroughs = () => [...new Set(site.zones.map((it) => it.borough))].sort();
export const allMonths = () => [...new Set(site.services.flatMap((it) => it.months))].sort();

export function operatorsOf(services: string[]): string[] {
  return [...new Set(services.flatMap((name) => serviceOf(name)?.operators ?? []))].sort();
}
