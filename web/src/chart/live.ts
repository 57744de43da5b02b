/** Keeps an element up to date with the view, but only while it is on the screen. */

import { ask } from "../data/ask";
import { Reading } from "../data/reading";
import { reason } from "../dom";
import { Absent } from "../site";
import { currentView, onChange, type View } from "../view";

export const NO_TRIPS = "No trips match these filters.";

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

/** An empty answer does not show that there are no trips, so that is asked before it is said. */
async function truthful(message: string, view: View): Promise<string> {
  if (message !== NO_TRIPS) return message;
  const [all] = await new Reading().get<{ value: number | null }>(
    ask(view, { metrics: ["trips"] }),
  );
  return all?.value ? "The trips that match these filters do not record what this needs." : message;
}

interface Kept {
  /** Draws the element again. */
  refresh(): void;
  /** Resolves once the element shows the current view, or why it cannot. */
  settled(): Promise<void>;
}

export function keepLive(element: HTMLElement, { prepare, explain, inTwoSteps }: Live): Kept {
  const waiting: (() => void)[] = [];
  let [visible, stale, turn] = [false, true, 0];

  const isSettled = () => /ready|empty|failed/.test(element.dataset.state ?? "");

  function enter(state: State): void {
    if (element.dataset.state === state) return;
    element.dataset.state = state;
    element.setAttribute("aria-busy", String(state === "loading"));
    if (isSettled()) for (const resolve of waiting.splice(0)) resolve();
  }

  async function update(): Promise<void> {
    if (!stale || !(visible || waiting.length)) return;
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
      const message = await truthful(reason(error), currentView()).catch(reason);
      if (mine !== turn) return;
      const state = error instanceof Absent ? "empty" : "failed";
      explain(state, message);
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
  return {
    refresh,
    settled: () =>
      new Promise((resolve) => {
        if (isSettled()) resolve();
        else waiting.push(resolve);
        update();
      }),
  };
}
