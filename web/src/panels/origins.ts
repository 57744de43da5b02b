import { type Chart, chosen, type Setting } from "../chart/card";
import type { Panel } from "../chart/panel";
import { table } from "../chart/table";
import { type Answer, ask, recording, sourceOf } from "../data/ask";
import { read, text } from "../data/query";
import { h } from "../dom";
import { count, interval, inUnit } from "../format";
import { metricOf, site } from "../site";
import type { View } from "../view";
import { drawLineage, type Edge } from "./origins-graph";

const metric: Setting = {
  name: "metric",
  label: "Metric",
  options: () => Object.values(site.metrics).map((it) => [it.name, it.label]),
};

/** A metric that the chosen services lack is shown for those that have it. */
function inScope(view: View): View {
  const name = chosen(view, metric);
  const isRecorded = view.services.some((it) => metricOf(name).services.includes(it));
  return isRecorded && sourceOf(view, { metrics: [name] }) ? view : recording(view, name);
}

const sourceName = (view: View) =>
  sourceOf(inScope(view), { metrics: [chosen(view, metric)] })?.[0] ?? "";

const definition: Chart<Answer> = {
  id: "catalogue",
  title: "The metric catalogue",
  subtitle:
    "Each metric is defined once. The warehouse, the command line and this page all run that definition.",
  height: 260,
  settings: [metric],
  // A metric with no value under these filters still has a definition to show.
  hasData: () => true,
  lateIntervals: true,
  query: (view, intervals) => ask(inScope(view), { metrics: [chosen(view, metric)], intervals }),
  draw([row], _, view) {
    const { label, description, unit, formula, components, value_sql } = metricOf(
      chosen(view, metric),
    );
    const format = (it: number | null | undefined) => inUnit(it, unit);
    const parts = table(components, [
      { label: "Made from", cell: (name) => h("code", {}, name) },
      { label: "Which is", cell: (name) => site.components[name]?.description },
    ]);
    const figure = h(
      "p",
      { class: "figure" },
      h("data", { value: row?.value ?? "" }, format(row?.value)),
    );
    const range =
      row?.value == null ? "No trips under these filters record it." : interval(row, format);
    const sql = h(
      "pre",
      { class: "scroll", tabindex: 0 },
      value_sql.replace(/,\s+null::\w+ as \w+/g, ""),
    );
    return [
      h(
        "div",
        { class: "definition" },
        h(
          "div",
          { title: description },
          h("h4", {}, label),
          figure,
          h("p", { class: "note" }, range),
          h("p", {}, description),
          parts,
        ),
        h(
          "div",
          {},
          h("h4", {}, "Formula"),
          h("pre", { class: "scroll" }, formula),
          h("h4", {}, "As SQL, before its interval and your filters"),
          sql,
        ),
      ),
    ];
  },
};

const edges = (view: View) =>
  read(
    { ...view, active: [] },
    "lineage",
    {},
    (from) => `with recursive upstream(asset) as (
  select ${text(`published_${sourceName(view)}`)}
  union
  select parent from lineage inner join upstream using (asset) where parent is not null
)
select asset, stage, parent, description, asset in (select asset from upstream) as is_upstream
from ${from}
order by stage, asset, parent`,
  );

const lineage: Chart<Edge> = {
  id: "lineage",
  title: "From source file to this page",
  subtitle:
    "The pipeline’s own asset graph, read downwards. The steps behind the chosen metric are lit.",
  height: 480,
  empty: "This release was made outside Dagster, so it has no graph.",
  query: edges,
  draw: (rows, width) => [drawLineage(rows, width)],
};

export const origins: Panel = {
  id: "origins",
  label: "Sources",
  question: "Where does each number come from?",
  charts: [definition, lineage],
  async answer(view, get) {
    const { label } = metricOf(chosen(view, metric));
    const lit = new Set(
      (await get<Edge>(edges(view))).filter((it) => it.is_upstream).map((it) => it.asset),
    );
    const steps = lit.size
      ? `, the last of ${count(lit.size, "step")} that begin at the source files`
      : "";
    return `“${label}” is one of ${count(Object.keys(site.metrics).length, "metric")}, and comes from the published table “${sourceName(view)}”${steps}`;
  },
};
