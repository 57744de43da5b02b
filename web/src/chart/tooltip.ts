/** The one tooltip. Its first line is a heading. */

import { fill, h } from "../dom";

export type Lines = (string | false | null | undefined)[];

const tip = h("div", { class: "tooltip", role: "tooltip", hidden: true });
document.body.append(tip);

function hide(): void {
  tip.hidden = true;
}

addEventListener("scroll", hide, { passive: true });
addEventListener("keydown", hide);

/** Shows `lines` for wherever the pointer is within `element`, if there are any. */
export function withTooltip<E extends Element>(
  element: E,
  lines: (target: Element) => Lines | undefined,
): E {
  function follow(event: Event): void {
    const { clientX: x, clientY: y, target } = event as PointerEvent;
    const [heading, ...rest] = lines(target as Element)?.filter(Boolean) ?? [];
    tip.hidden = !heading;
    if (!heading) return;
    fill(tip, h("b", {}, heading), ...rest.map((line) => h("span", {}, line)));
    const { offsetWidth: width, offsetHeight: height } = tip;
    const left =
      x + 14 + width < document.documentElement.clientWidth ? x + 14 : Math.max(4, x - 14 - width);
    tip.style.translate = `${left}px ${y > height + 90 ? y - height - 10 : y + 20}px`;
  }
  for (const type of ["pointermove", "pointerup"]) element.addEventListener(type, follow);
  element.addEventListener("pointerleave", (event) => {
    if ((event as PointerEvent).pointerType !== "touch") hide();
  });
  return element;
}
