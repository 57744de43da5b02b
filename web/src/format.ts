/** Numbers, dates and lists in the page's one style. */

type Maybe = number | null | undefined;

const formats = new Map<string, Intl.NumberFormat>();

function number(value: Maybe, options: Intl.NumberFormatOptions): string {
  if (value == null || !Number.isFinite(value)) return "–";
  const key = JSON.stringify(options);
  const format = formats.get(key) ?? new Intl.NumberFormat("en-US", options);
  formats.set(key, format);
  return format.format(value).replace("-", "−");
}

const places = (digits: number) => ({
  minimumFractionDigits: digits,
  maximumFractionDigits: digits,
});
const USD = { style: "currency", currency: "USD" } as const;
const COMPACT = { notation: "compact", maximumSignificantDigits: 3 } as const;

export const fixed = (value: Maybe, digits = 0) => number(value, places(digits));
export const whole = (value: Maybe) => fixed(value);
/** For a number of any kind: a year has no comma, and a small one keeps its digits. */
export const plain = (value: number) =>
  Number.isFinite(value)
    ? number(value, {
        useGrouping: "min2",
        ...(Math.abs(value) < 1 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 4 }),
      })
    : String(value);
export const compact = (value: Maybe) => number(value, COMPACT);
export const dollars = (value: Maybe, digits = 2) => number(value, { ...USD, ...places(digits) });
export const percent = (value: Maybe, digits = 1) =>
  number(value, { style: "percent", ...places(digits) });
export const signed = (value: Maybe, digits = 1) =>
  number(value, { style: "percent", signDisplay: "exceptZero", ...places(digits) });

/** A share that is never rounded to all or nothing unless it is. */
export function portion(value: number): string {
  if (value > 0 && value < 0.001) return "under 0.1%";
  return value < 1 && value > 0.999 ? "over 99.9%" : percent(value, value % 1 ? 1 : 0);
}

/** For a sentence: 2.86 million. */
export function spoken(value: number): string {
  return value < 1e6 ? whole(value) : number(value, { ...COMPACT, compactDisplay: "long" });
}

export function inUnit(value: Maybe, unit: string): string {
  if (value == null) return "–";
  if (unit === "share") return percent(value);
  if (unit.startsWith("usd")) return dollars(value, Math.abs(value) < 1000 ? 2 : 0);
  if (unit === "trips") return whole(value);
  if (unit === "trips per day") return fixed(value, value < 10 ? 2 : value < 100 ? 1 : 0);
  const short = { minutes: "min", miles: "mi" }[unit] ?? unit;
  return `${fixed(value, unit === "miles" || unit === "passengers" ? 2 : 1)} ${short}`;
}

/** For an axis or a legend. */
export function tick(value: number, unit: string): string {
  if (unit === "share") return number(value, { style: "percent", maximumSignificantDigits: 3 });
  return number(value, unit.startsWith("usd") ? { ...USD, ...COMPACT } : COMPACT);
}

export function interval(
  { low, high }: { low?: Maybe; high?: Maybe },
  format: (value: number) => string,
): string {
  return low == null || high == null ? "" : `95% interval ${format(low)} to ${format(high)}`;
}

const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

export const monthName = (iso: string) =>
  `${MONTHS[Number(iso.slice(5, 7)) - 1]} ${iso.slice(0, 4)}`;
export const dayName = (iso: string) =>
  monthName(iso).replace(" ", ` ${Number(iso.slice(8, 10))}, `);
export const hourName = (hour: number) =>
  hour === 0 ? "midnight" : hour === 12 ? "noon" : `${hour % 12} ${hour < 12 ? "a.m." : "p.m."}`;

export function monthSpan(from: string, to: string): string {
  return from === to ? monthName(from) : `${monthName(from)} to ${monthName(to)}`;
}

export const list = (items: string[], type?: "disjunction") =>
  new Intl.ListFormat("en-GB", { type }).format(items);
export const capital = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);
export const words = (name: string) => capital(name.replaceAll("_", " "));
export const count = (n: number, noun: string) => `${whole(n)} ${noun}${n === 1 ? "" : "s"}`;
/** Ends with one full stop, even after "p.m.". */
export const sentence = (text: string) => capital(text.endsWith(".") ? text : `${text}.`);
