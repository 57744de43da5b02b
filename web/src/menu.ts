/** A menu whose choice goes into the view. */

import { fill, h } from "./dom";
import { amending } from "./view";

export type Options = [value: string, label: string][];

export interface Menu {
  element: HTMLElement;
  show(options: Options, value: string): void;
}

/** A labelled select that keeps its element, and so the keyboard's focus, as its options change. */
export function menu(name: string, label: string, choose: (value: string) => void): Menu {
  // Each key that is typed changes a select. All but the last of a run are undone, Back and all.
  let [isTyping, before] = [false, ""];
  const endRun = () => {
    [isTyping, before] = [false, ""];
  };
  const select = h("select", {
    name,
    onblur: endRun,
    onpointerdown: endRun,
    onkeydown: (event) => {
      const { key, altKey, metaKey } = event as KeyboardEvent;
      if (key === "Enter" || altKey || metaKey) endRun();
      else isTyping = true;
    },
    onchange: () => {
      const { value } = select;
      if (before) return amending(before, () => choose(value));
      const was = location.href;
      choose(value);
      if (isTyping && was !== location.href) before = was;
    },
  });
  addEventListener("popstate", endRun);
  let shown = "";
  return {
    element: h("label", { class: "field" }, h("span", {}, label), select),
    show(options, value) {
      if (shown !== String(options))
        fill(select, ...options.map(([key, text]) => new Option(text, key)));
      shown = String(options);
      if (select.value !== value) select.value = value;
    },
  };
}
