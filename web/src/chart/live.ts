/** Keeps an element up to date with the view, but only while it is on or near the screen. */

import { reason } from "../dom";
import { Absent } from "../site";
import { currentView, onChange, type View } from "../view";

export type State = "waiting" | "loading" | "ready" | "empty" | "failed";

interface Live {
  /** Gets what is needed, and returns how to show it. That is skipped if the view has moved on. */
  prepare(view: View): Promise<() => void>;
  explain(state: "empty" | "failed", message: string): void;
}

/** Returns a function that draws the element again. */
export function keepLive(element: HTMLElement, { prepare, explain }: Live): () => void {
  let [visible, stale, turn] = [false, true, 0];

  function enter(state: State): void {
    element.dataset.state = state;
    element.setAttribute("aria-busy", String(state === "loading"));
  }

  async function update(): Promise<void> {
    if (!visible || !stale) return;
    stale = false;
    const mine = turn;
    enter("loading");
    try {
      const show = await prepare(currentView());
      if (mine !== turn) return;
      show();
      enter("ready");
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
  new IntersectionObserver(
    (entries) => {
      visible = entries.at(-1)?.isIntersecting ?? false;
      update();
    },
    { rootMargin: "120px 0px" },
  ).observe(element);
  onChange(refresh);
  return refresh;
}
