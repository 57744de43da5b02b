/** The headline figures. They need no chart library, so they can be drawn before it has loaded. */

import { h } from "./dom";
import { compact, inUnit, portion } from "./format";
import { type Estimate, metricOf } from "./site";

export interface Tile extends Estimate {
  metric: string;
  change?: Node | string;
}

function tile({ metric, value, low, high, coverage, change }: Tile): HTMLElement {
  const { label, unit, description, kind } = metricOf(metric);
  const large = value !== null && kind === "sum" && value >= 1e6;
  const [figure, ...suffix] = (large ? compact(value) : inUnit(value, unit)).split(" ");
  const bare = (it: number) => inUnit(it, unit).split(" ")[0];
  const range = low !== null && high !== null && `${bare(low)} to ${bare(high)}`;
  const exact =
    kind === "sum"
      ? large
        ? `${inUnit(value, unit)} in all`
        : "An exact count"
      : "Too few days for an interval";
  const partial = coverage !== null && coverage < 0.995 && ` · ${portion(coverage)} of trips`;
  return h(
    "div",
    { class: "tile", title: description, "data-metric": metric },
    h("dt", {}, label),
    h(
      "dd",
      { class: "figure" },
      h("data", { value: value ?? "" }, figure),
      h("small", {}, ...suffix),
    ),
    h("dd", {}, value === null ? "Not recorded" : range || exact, value !== null && partial),
    h("dd", { class: "change" }, change),
  );
}

export const tiles = (rows: Tile[]) => h("dl", { class: "tiles" }, ...rows.map(tile));
