/** A section of the page: a question, a one-sentence answer from the data, and its charts. */

import { type Query, run } from "../data/query";
import { fill, h } from "../dom";
import { sentence } from "../format";
import { currentView, onChange, type View } from "../view";
import { type Chart, card } from "./card";
import { keepLive } from "./live";

export interface Panel {
  id: string;
  /** For the list at the top of the page. */
  label: string;
  question: string;
  /** Throws `Absent` where the data has no answer. A query run by `get` adds its caveats. */
  answer(view: View, get: <R>(query: Query) => Promise<R[]>): Promise<string>;
  /** Why the whole panel has nothing to show, if that is known without a query. */
  absent?(view: View): string | undefined;
  charts: Chart<never>[];
  /** Whether this release has any use for the panel. By default it has. */
  wanted?(): boolean;
}

export function section(panel: Panel, number: number): HTMLElement {
  const answer = h("p", { class: "answer" });
  const charts = h("div", { class: "charts" }, ...panel.charts.map((chart) => card(chart)));
  keepLive(answer, {
    async prepare(view) {
      const caveats = new Set<string>();
      const get = <R>(query: Query) => {
        for (const caveat of query.caveats) caveats.add(caveat);
        return run<R>(query);
      };
      const text = panel.absent?.(view) ?? sentence(await panel.answer(view, get));
      return () => fill(answer, `${text} `, h("span", { class: "caveat" }, [...caveats].join(" ")));
    },
    explain: (state, message) =>
      fill(answer, state === "failed" ? `The answer could not be worked out. ${message}` : message),
  });
  const hide = () => {
    charts.hidden = Boolean(panel.absent?.(currentView()));
  };
  hide();
  onChange(hide);
  return h(
    "section",
    { id: panel.id, class: "panel" },
    h("p", { class: "kicker" }, h("b", {}, String(number)), panel.label),
    h("h2", {}, panel.question),
    answer,
    charts,
  );
}
