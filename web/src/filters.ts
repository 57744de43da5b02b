/** The one filter bar. */

import { button, fill, h } from "./dom";
import { monthName, monthSpan } from "./format";
import { menu, type Options } from "./menu";
import { allMonths, boroughs, operatorsOf, site, zoneOf } from "./site";
import { change, currentView, defaultServices, FILTERS, onChange, pickZone } from "./view";

const named = (values: string[]): Options => values.map((it) => [it, it]);

const { compare } = new Intl.Collator("en", { numeric: true });
let zones: Options | undefined;

/** Sorted once, since every change of view asks for them. */
export function zoneOptions(): Options {
  zones ??= site.zones
    .map((it): Options[0] => {
      const shared = site.zones.some((other) => other !== it && other.zone === it.zone);
      return [String(it.zone_id), shared ? `${it.zone} (${it.zone_id})` : it.zone];
    })
    .sort(([, a], [, b]) => compare(a, b));
  return zones;
}

function toggleService(name: string): void {
  const { services, operator = "" } = currentView();
  const all = site.services.map((it) => it.service);
  const next = all.filter((it) => services.includes(it) !== (it === name));
  const chosen = next.length ? next : defaultServices();
  change({
    service: String(chosen) === String(defaultServices()) ? "" : String(chosen),
    operator: operatorsOf(chosen).includes(operator) ? operator : "",
  });
}

const earlier = (...months: string[]) => months.sort()[0] ?? "";
const later = (...months: string[]) => months.sort().at(-1) ?? "";

function setDates(from: string, to: string): void {
  const months = allMonths();
  change({ from: from === months[0] ? "" : from, to: to === months.at(-1) ? "" : to });
}

export function mountFilters(form: HTMLElement): void {
  const from = menu("from", "From", (month) => setDates(month, later(month, currentView().to)));
  const to = menu("to", "To", (month) => setDates(earlier(month, currentView().from), month));
  const operator = menu("operator", "Operator", (value) => change({ operator: value }));
  const days = menu("day_type", "Days", (value) => change({ day_type: value }));
  const borough = menu("borough", "Pickup borough", (value) => {
    const elsewhere = value && zoneOf(currentView().zone ?? 0)?.borough !== value;
    change({ borough: value, ...(elsewhere && { zone: "", page: "" }) });
  });
  const zone = menu("zone", "Pickup zone", (id) => pickZone(id ? Number(id) : undefined));
  const chips = site.services.map(({ service, label }) =>
    button(label, () => toggleService(service), {
      class: "chip",
      value: service,
      style: `--swatch: var(--${service}, var(--muted))`,
      disabled: site.services.length === 1,
    }),
  );
  const reset = button("Reset", () => change(Object.fromEntries(FILTERS.map((it) => [it, ""]))), {
    class: "link reset",
  });
  const setOpen = (open: boolean) =>
    opener.setAttribute("aria-expanded", String(form.classList.toggle("open", open)));
  const opener = button("", () => setOpen(!form.classList.contains("open")), {
    class: "opener",
    "aria-expanded": "false",
  });
  // The bar lies over the page, so it closes as the focus leaves, and scrolling allows for it.
  form.addEventListener("focusout", ({ relatedTarget }) => {
    if (relatedTarget && !form.contains(relatedTarget as Node)) setOpen(false);
  });
  new ResizeObserver(() => {
    document.documentElement.style.scrollPaddingTop = `${form.offsetHeight + 12}px`;
  }).observe(form);
  const services = h(
    "fieldset",
    { class: "field" },
    h("legend", {}, "Service"),
    h("div", {}, ...chips),
  );
  const others = [operator, days, borough, zone].map((it) => it.element);
  fill(
    form,
    site.synthetic_note && h("p", { class: "badge" }, site.synthetic_note),
    opener,
    h("div", { class: "fields" }, from.element, to.element, services, ...others, reset),
  );
  form.hidden = false;

  function show(): void {
    const view = currentView();
    const months = [...new Set([...allMonths(), view.from, view.to])].sort();
    const dates: Options = months.map((it) => [it, monthName(it)]);
    from.show(dates, view.from);
    to.show(dates, view.to);
    operator.show([["", "All"], ...named(operatorsOf(view.services))], view.operator ?? "");
    days.show(
      [
        ["", "All"],
        ["weekday", "Weekdays"],
        ["weekend", "Weekends"],
      ],
      view.day_type ?? "",
    );
    borough.show([["", "All"], ...named(boroughs())], view.borough ?? "");
    const isOffered = (id: number) =>
      !view.borough || id === view.zone || zoneOf(id)?.borough === view.borough;
    const offered = zoneOptions().filter(([id]) => isOffered(Number(id)));
    zone.show([["", "All"], ...offered], String(view.zone ?? ""));
    for (const chip of chips)
      chip.setAttribute("aria-pressed", String(view.services.includes(chip.value)));
    reset.disabled = !view.active.length;
    const more = view.active.filter((it) => it !== "dates").length;
    fill(
      opener,
      h("b", {}, "Filters"),
      `${monthSpan(view.from, view.to)}${more ? `, and ${more} more` : ""}`,
    );
  }
  show();
  onChange(show);
}
