/** Shows the masthead, the filters and the headline figures at once, then loads everything else. */

import "./style/theme.css";
import "./style/page.css";
import "./style/chart.css";
import { fill, find, h, reason } from "./dom";
import { mountFilters } from "./filters";
import { dayName, list, monthName, monthSpan, spoken } from "./format";
import { allMonths, loadSite, serviceLabel, site } from "./site";
import { tiles } from "./tiles";
import { currentView, defaultServices } from "./view";

function mountTheme(toggle: HTMLElement): void {
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const other = () =>
    (dataset.theme ?? (system.matches ? "dark" : "light")) === "dark" ? "light" : "dark";
  const label = () => fill(toggle, `Switch to ${other()}`);
  toggle.addEventListener("click", () => {
    dataset.theme = other();
    label();
  });
  system.addEventListener("change", label);
  toggle.hidden = false;
  label();
}

function notify(kind: string, ...text: (Node | string)[]): void {
  find("#notices").append(h("p", { class: `notice ${kind}`, role: "note" }, ...text));
}

function introduce(): void {
  const months = allMonths();
  const total = site.headline.trips?.value;
  const kinds = list(defaultServices().map((it) => serviceLabel(it).toLowerCase()));
  const span = monthSpan(months[0] ?? "", months.at(-1) ?? "");
  const made = site.synthetic_note ? "generated " : "";
  fill(
    find("#standfirst"),
    `${total ? spoken(total) : "The"} ${made}${kinds} trips, ${span}. Every filter is a real query, run in your browser.`,
  );
  if (site.synthetic_note) {
    notify("synthetic", site.synthetic_note);
    document.title = `Synthetic data · ${document.title}`;
  }
  if (site.failed.length) {
    const named = site.failed
      .slice(0, 3)
      .map((it) => `${serviceLabel(it.service)} ${monthName(it.month)}`);
    const more = site.failed.length > 3 ? [`${site.failed.length - 3} more`] : [];
    notify(
      "failed",
      `The last build failed for ${list([...named, ...more])}. `,
      h("a", { href: "#trust" }, "See what is missing"),
    );
  }
  const hasBikes = site.services.some((it) => it.service === "citibike");
  const bikes = hasBikes ? " Bike rides: Citi Bike, operated by Lyft." : "";
  const source =
    site.synthetic_note ??
    `Taxi and for-hire trip records and taxi zones: New York City Taxi and Limousine Commission.${bikes}`;
  fill(find("footer"), `${source} Built with cityflow on ${dayName(site.released)}.`);
}

async function start(): Promise<void> {
  mountTheme(find("#theme"));
  await loadSite();
  introduce();
  mountFilters(find("#filters"));
  const headline = Object.entries(site.headline).map(([metric, it]) => ({ metric, ...it }));
  const opening = currentView().active.length ? undefined : tiles(headline);
  fill(find("main"), h("div", { class: "opening" }, opening));
  const { mountPanels } = await import("./panels");
  mountPanels(find("main"), find("nav"), opening);
}

start().catch((error) => {
  fill(find("#standfirst"), "The dashboard could not load.");
  notify("failed", reason(error));
});
