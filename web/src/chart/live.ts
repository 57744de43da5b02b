/** Keeps an element up to date with the view, but only while it is on the screen. */

import { reason } from "../dom";
import { Absent } from "../site";
import { currentView, onChange, type View } from "../view";

export type State = "waiting" | "loading" | "refining" | "ready" | "empty" | "failed";

interface Live {
  /** Gets what is needed, and returns how to show it. That is skipped if the view has moved on. */
  prepare(view: View, final: boolean): Promise<() => void>;
  /** Whether there is a quick first version, to show before the `final` one. */
  inTwoSteps?: boolean;
  explain(state: "empty" | "failed", message: string): void;
}

/** The engine runs one query at a time, so a slow one waits until the rest of the screen is drawn. */
async function lull(): Promise<void> {
  do await new Promise((resolve) => setTimeout(resolve, 60));
  while (document.querySelector('[data-state="loading"]'));
}

/** Returns a function that draws the element again. */
export function keepLive(element: HTMLElement, { prepare, explain, inTwoSteps }: Live): () => void {
  let [visible, stale, turn] = [false, true, 0];

  function enter(state: State): void {
    if (element.dataset.state === state) return;
    element.dataset.state = state;
    element.setAttribute("aria-busy", String(state === "loading"));
  }

  async function update(): Promise<void> {
    if (!visible || !stale) return;
    stale = false;
    const mine = turn;
    enter("loading");
    try {
      for (const final of inTwoSteps ? [false, true] : [true]) {
        const show = await prepare(currentView(), final);
        if (mine !== turn) return;
        show();
        enter(final ? "ready" : "refining");
        if (!final) await lull();
        if (mine !== turn) return;
      }
    } catch (error) {
      if (mine !== turn) return;
      const state = error instanceof Absent ? "empty" : "failed";
      explain(state, reason(error));
      enter(state);
    }
  }

  function refresh(): void {
    [stale, turn] = [true, turn + 1];
    enter("waiting");
    update();
  }

  enter("waiting");
  new IntersectionObserver((entries) => {
    visible = entries.at(-1)?.isIntersecting ?? false;
    update();
  }).observe(element);
  onChange(refresh);
  return refresh;
}
