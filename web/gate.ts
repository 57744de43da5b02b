/** Fails the build if the page's source works out a metric, which is the catalogue's job alone, or hides a scope. */

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Plugin } from "vite";
import { parse } from "yaml";

type Catalogue = Record<"components" | "published", Record<string, unknown>>;

/** A panel that made its own query or ran it itself could show a figure with no scope beside it. */
const UNSCOPED: [RegExp, string] = [
  /\b(?:scope|caveats): |new (?:Engine|Reading)\b/g,
  "goes round the scope",
];

function rules({ components, published }: Catalogue): [RegExp, string][] {
  const component = `(?<![\\w-])(?:${Object.keys(components).join("|")})\\b`;
  const member = `(?:\\w+\\.)?${component}`;
  return [
    [
      new RegExp(
        `\\b(?:sum|avg|mean|median|quantile\\w*)\\((?:[^)]|\\([^()]*\\))*?${component}`,
        "gi",
      ),
      "adds up a component",
    ],
    [
      new RegExp(`${component}(?:::\\w+)? ?[/*] ?[\\w(]|[\\w)] [/*] ${member}`, "g"),
      "divides or multiplies a component",
    ],
    [
      new RegExp(`\\b(?:from|join)\\s+(?:${Object.keys(published).join("|")})\\b`, "gi"),
      "reads a table of components directly",
    ],
  ];
}

export function metricGate(source: string, catalogue: string): Plugin {
  return {
    name: "metric-gate",
    buildStart() {
      const forbidden = rules(parse(readFileSync(catalogue, "utf8")));
      const faults = readdirSync(source, { recursive: true, encoding: "utf8" })
        .filter((name) => name.endsWith(".ts"))
        .flatMap((name) => {
          const text = readFileSync(join(source, name), "utf8");
          const isPanel = name.startsWith("panels") && !name.endsWith("console.ts");
          return [...forbidden, ...(isPanel ? [UNSCOPED] : [])].flatMap(([pattern, fault]) =>
            [...text.matchAll(pattern)].map((found) => {
              const line = text.slice(0, found.index).split("\n").length;
              return `${name}:${line} ${fault}: ${found[0]}`;
            }),
          );
        });
      if (faults.length) {
        this.error(`Define metrics in metrics.yml, and get them with ask().\n${faults.join("\n")}`);
      }
    },
  };
}
