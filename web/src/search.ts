/** The box that finds a zone's own page. */

import { fill, h } from "./dom";
import { zoneOptions } from "./filters";
import { list } from "./format";
import { openZonePage } from "./view";

export function mountSearch(form: HTMLElement): void {
  const input = h("input", {
    type: "search",
    list: "zone-names",
    placeholder: "Find a zone",
    "aria-label": "Find a zone",
  });
  const hint = h("span", { class: "note", "aria-live": "polite" });

  function find(): void {
    const sought = input.value.trim().toLowerCase();
    const alike = zoneOptions().filter(([, name]) => name.toLowerCase().includes(sought));
    const exact = zoneOptions().find(([id, name]) => [id, name.toLowerCase()].includes(sought));
    const [id] = exact ?? (alike.length === 1 ? alike[0] : undefined) ?? [];
    const some = list(
      alike.slice(0, 4).map(([, name]) => name),
      "disjunction",
    );
    fill(hint, sought && !id && (some ? `Do you mean ${some}?` : "No zone has that name."));
    if (!id) return;
    input.value = "";
    openZonePage(Number(id));
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    find();
  });
  // A choice from the list is no typing, and needs no Enter.
  input.addEventListener("input", (event) => {
    if (((event as InputEvent).inputType ?? "insertReplacementText") === "insertReplacementText")
      find();
  });
  const names = zoneOptions().map(([, name]) => new Option(name));
  fill(form, input, h("datalist", { id: "zone-names" }, ...names), hint);
}
