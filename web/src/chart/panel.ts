/** A section of the page: a question, a one-sentence answer from the data, and its charts. */

import { type Get, Reading } from "../data/reading";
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
  /** Throws `Absent` where the data has no answer. */
  answer(view: View, get: Get): Promise<string>;
  /** Why the whole panel has nothing to show, if that is known without a query. */
  absent?(view: View): string | undefined;
  charts: Chart<never>[];
  /** Whether this release has any use for the panel. By default it has. */
  wanted?(): boolean;
}

export function section(panel: Panel, number?: number): HTMLElement {
  const answer = h("p", { class: "answer" });
  const scope = h("p", { class: "scope" });
  const charts = h("div", { class: "charts" }, ...panel.charts.map((chart) => card(chart)));
  keepLive(answer, {
    async prepare(view) {
      const reading = new Reading();
      const text = panel.absent?.(view) ?? sentence(await panel.answer(view, reading.get));
      return () => {
        fill(answer, `${text} `, h("span", { class: "caveat" }, reading.caveats));
        fill(scope, reading.scope.join(" · "));
      };
    },
    explain(state, message) {
      fill(answer, state === "failed" ? `The answer could not be worked out. ${message}` : message);
      fill(scope);
    },
  });
  const hide = () => {
    charts.hidden = Boolean(panel.absent?.(currentView()));
  };
  hide();
  onChange(hide);
  return h(
    "section",
    { id: panel.id, class: "panel" },
    h("p", { class: "kicker" }, number !== undefined && h("b", {}, String(number)), panel.label),
    h("h2", {}, panel.question),
    answer,
    scope,
    charts,
  );
}
