/** The page's panels, in order. To add one, write a file that exports a `Panel` and list it here. */

import { card } from "../chart/card";
import { type Panel, section } from "../chart/panel";
import { button, fill, find, h } from "../dom";
import { zoneName, zoneOf } from "../site";
import { change, currentView, isZonePage, onChange } from "../view";
import { bikes } from "./bikes";
import { congestion } from "./congestion";
import { sqlConsole } from "./console";
import { drivers } from "./drivers";
import { explore } from "./explore";
import { headline } from "./headline";
import { hours } from "./hours";
import { longView } from "./long-view";
import { origins } from "./origins";
import { places } from "./places";
import { share } from "./share";
import { trust } from "./trust";
import { week } from "./week";
import { zonePage } from "./zone";

const PANELS: Panel[] = [
  week,
  places,
  hours,
  share,
  drivers,
  congestion,
  bikes,
  longView,
  explore,
  trust,
  origins,
];

/** `opening` holds the headline figures that are already on screen. */
export function mountPanels(main: HTMLElement, nav: HTMLElement, opening?: Node): void {
  const panels = PANELS.filter((panel) => panel.wanted?.() ?? true);
  const sections = panels.map((panel, index) => section(panel, index + 1));
  const [city, zone] = [h("div", {}, ...sections, sqlConsole()), section(zonePage)];
  zone.prepend(
    button("Back to the whole city", () => change({ page: "", zone: "" }), { class: "link" }),
  );
  fill(main, card(headline, opening), zone, city);
  const links = [...panels, { id: "console", label: "SQL console" }];
  fill(nav, ...links.map(({ id, label }) => h("a", { href: `#${id}` }, label)));
  const title = find("#zone h2");
  title.tabIndex = -1;

  /** Returns whether it is another zone's page than before. */
  function showPage(): boolean {
    const view = currentView();
    const [id, before] = [view.zone ?? 0, title.textContent];
    zone.hidden = !isZonePage(view);
    city.hidden = nav.hidden = !zone.hidden;
    fill(title, !zone.hidden && `${zoneName(id)}, ${zoneOf(id)?.borough}`);
    return !zone.hidden && before !== title.textContent;
  }

  showPage();
  onChange(() => {
    if (!showPage() || document.activeElement?.closest("#filters")) return;
    title.focus({ preventScroll: true });
    zone.scrollIntoView();
  });
  document.getElementById(location.hash.slice(1))?.scrollIntoView();
}
