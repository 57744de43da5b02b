/** The page's panels, in order. To add one, write a file that exports a `Panel` and list it here. */

import { card } from "../chart/card";
import { type Panel, section } from "../chart/panel";
import { fill, h } from "../dom";
import { bikes } from "./bikes";
import { congestion } from "./congestion";
import { sqlConsole } from "./console";
import { drivers } from "./drivers";
import { headline } from "./headline";
import { hours } from "./hours";
import { origins } from "./origins";
import { places } from "./places";
import { share } from "./share";
import { trust } from "./trust";
import { week } from "./week";

const PANELS: Panel[] = [week, places, hours, share, drivers, congestion, bikes, trust, origins];

/** `opening` holds the headline figures that are already on screen. */
export function mountPanels(main: HTMLElement, nav: HTMLElement, opening?: Node): void {
  const panels = PANELS.filter((panel) => panel.wanted?.() ?? true);
  const sections = panels.map((panel, index) => section(panel, index + 1));
  fill(main, card(headline, opening), ...sections, sqlConsole());
  const links = [...panels, { id: "console", label: "SQL console" }];
  fill(nav, ...links.map(({ id, label }) => h("a", { href: `#${id}` }, label)));
  document.getElementById(location.hash.slice(1))?.scrollIntoView();
}
