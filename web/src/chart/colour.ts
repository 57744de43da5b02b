/** Colours are the theme's variables, so a change of theme redraws nothing. */

import { bisectRight, quantileSorted, range } from "d3";
import { h } from "../dom";
import { operatorsOf, site } from "../site";

const STEPS = 7;
const SERIES = 7;

export const INK = "var(--ink)";
export const MUTED = "var(--muted)";
export const ACCENT = "var(--accent)";
export const PAPER = "var(--paper)";
export const NONE = "var(--none)";

export const serviceColour = (service: string) => `var(--${service}, ${MUTED})`;
export const seriesColour = (index: number) => `var(--series-${index % SERIES})`;

/** An operator keeps its colour under every filter. */
export function operatorColour(operator: string): string {
  const all = operatorsOf(site.services.map((it) => it.service));
  const index = all.filter((it) => it !== "Unknown").indexOf(operator);
  return index < 0 ? MUTED : seriesColour(index);
}

export type Key = [
  label: string,
  colour: string,
  shape?: "line" | "dashed" | "dot" | "ring" | "gap" | "box" | "hatched",
];

export function legend(keys: Key[]): HTMLElement {
  return h(
    "ul",
    { class: "legend" },
    ...keys.map(([label, colour, shape = "box"]) =>
      h("li", { class: shape, style: `--swatch: ${colour}` }, h("i"), label),
    ),
  );
}

export interface Ramp {
  colour(value: number | null | undefined): string;
  legend(label: string, format: (value: number) => string, ...extra: Key[]): HTMLElement;
}

/** Classes that break at these values. */
export function ramp(breaks: number[]): Ramp {
  const step = (index: number) =>
    `var(--ramp-${breaks.length ? Math.round((index * (STEPS - 1)) / breaks.length) : 3})`;
  return {
    colour: (value) => (value == null ? NONE : step(bisectRight(breaks, value))),
    legend(label, format, ...extra) {
      const classes = [undefined, ...breaks].map((edge, index) =>
        h(
          "li",
          { style: `--swatch: ${step(index)}` },
          edge !== undefined && h("span", {}, format(edge)),
        ),
      );
      return h(
        "div",
        { class: "ramp" },
        h("span", {}, label),
        h("ol", {}, ...classes),
        extra.length > 0 && legend(extra),
      );
    },
  };
}

function rounded(values: number[], edges: number[]): Ramp {
  const distinct = (digits: number) => [
    ...new Set(edges.map((it) => Number(it.toPrecision(digits)))),
  ];
  const breaks = distinct(2).length === distinct(3).length ? distinct(2) : distinct(3);
  return ramp(breaks.filter((edge) => values.some((it) => it < edge)));
}

/** Classes of one round width, from zero. */
export function evenRamp(values: number[]): Ramp {
  const high = Math.max(...values);
  const power = 10 ** Math.floor(Math.log10(high / STEPS));
  const width =
    power * ([1, 1.5, 2, 2.5, 3, 4, 5, 6, 8].find((it) => it * power * STEPS >= high) ?? 10);
  return rounded(
    values,
    range(1, STEPS)
      .map((i) => i * width)
      .filter((it) => it < high),
  );
}

/** Classes that hold about as many values each, or fewer towards the top if they are `skewed`. */
export function rankedRamp(values: number[], skewed = false): Ramp {
  const sorted = values.toSorted((a, b) => a - b);
  const cuts = skewed ? [0.25, 0.45, 0.65, 0.8, 0.9, 0.97] : range(1, STEPS).map((i) => i / STEPS);
  return rounded(
    values,
    cuts.map((it) => quantileSorted(sorted, it) ?? 0),
  );
}
