/** Shows the masthead, the filters and the headline figures at once, then loads everything else. */

import "./style/theme.css";
import "./style/page.css";
import "./style/chart.css";
import { fill, find, h, reason } from "./dom";
import { mountFilters } from "./filters";
import { list, monthName, spoken } from "./format";
import { describeServices } from "./scope";
import { mountSearch } from "./search";
import { loadSite, serviceLabel, site, sourceCredit } from "./site";
import { tiles } from "./tiles";
import { currentView } from "./view";

const THEME = "cityflow-theme";

/** A browser may refuse storage, and then the choice lasts until the page is closed. */
function withStorage(use: (storage: Storage) => void): void {
  try {
    use(localStorage);
  } catch {}
}

function mountTheme(toggle: HTMLElement): void {
  const { dataset } = document.documentElement;
  withStorage((it) => {
    dataset.theme = it.getItem(THEME) ?? "";
  });
  const system = matchMedia("(prefers-color-scheme: dark)");
  const other = () =>
    (dataset.theme || (system.matches ? "dark" : "light")) === "dark" ? "light" : "dark";
  const label = () => fill(toggle, `Switch to ${other()}`);
  toggle.addEventListener("click", () => {
    dataset.theme = other();
    withStorage((it) => it.setItem(THEME, dataset.theme ?? ""));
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
  const total = site.headline.trips?.value;
  const counted = site.services.filter((it) => it.is_default);
  const kinds = describeServices(Object.fromEntries(counted.map((it) => [it.service, it.months])));
  const made = `${total ? spoken(total) : "The"} ${site.synthetic_note ? "generated " : ""}`;
  const opening = kinds.includes(";") ? `${made}trips in all: ` : made;
  fill(
    find("#standfirst"),
    `${opening}${kinds}. Every filter is a real query, run in your browser.`,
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
  fill(find("footer"), h("p", {}, sourceCredit()), h("p", {}, `Cite as: ${site.citation}`));
}

async function start(): Promise<void> {
  mountTheme(find("#theme"));
  await loadSite();
  introduce();
  mountFilters(find("#filters"));
  mountSearch(find("#search"));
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
