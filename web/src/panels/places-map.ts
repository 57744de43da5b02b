import { sum } from "d3";
import { type Chart, chosen, chosenLabel, type Setting } from "../chart/card";
import { choropleth, type ZoneFigure } from "../chart/choropleth";
import { schematicNote } from "../chart/map";
import { ask, sampleOf, sourceOf } from "../data/ask";
import { refine, without } from "../data/query";
import { button } from "../dom";
import { inUnit, portion, tick } from "../format";
import type { Options } from "../menu";
import { metricOf, site, zoneName } from "../site";
import { openZonePage, pickZone, type View } from "../view";

interface ZoneValue extends ZoneFigure {
  is_mapped: boolean;
  trip_count: number;
}

const DROPOFFS = "dropoffs";

const mapped: Setting = {
  name: "map",
  label: "Show",
  options(view) {
    const able = Object.values(site.metrics).filter(
      ({ name, kind }) =>
        name !== "trips" &&
        kind !== "quantile" &&
        sourceOf(view, { metrics: [name], by: ["pickup_zone"] }),
    );
    return [
      ["trips", "Pickups"],
      [DROPOFFS, "Drop-offs"],
      ...able.map((it): Options[0] => [it.name, it.label]),
    ];
  },
};

const metricShown = (view: View) => metricOf(chosen(view, mapped).replace(DROPOFFS, "trips"));

export const zoneMap: Chart<ZoneValue> = {
  id: "zone-map",
  title: "Zone by zone",
  half: true,
  height: 560,
  settings: [mapped],
  hint: "Click a zone to filter the page to pickups there.",
  empty: "These trips do not record this figure, or none match the filters.",
  query(view) {
    const ends = chosen(view, mapped) === DROPOFFS;
    const key = ends ? "dropoff_zone" : "pickup_zone";
    const { name } = metricShown(view);
    const sample = sampleOf(name);
    const part = (metric: string, column: string) =>
      `max(case when metric = '${metric}' then ${column} end)`;
    const services = view.services.filter((it) => metricOf(name).services.includes(it));
    const recorded = services.length ? { ...view, services } : view;
    return refine(
      ask(ends ? recorded : without(recorded, "zone"), {
        metrics: [...new Set([name, sample ?? name, "trips"])],
        by: [key],
      }),
      `select zone_id, zone, borough, is_mapped, ${part(name, "value")} as value,
  ${part(name, "coverage")} as coverage,${sample ? `\n  ${part(sample, "value")} as "sample",` : ""}
  ${part("trips", "value")} as trip_count
from answer inner join dim_zone on zone_id = ${key}
group by all
order by zone_id`,
    );
  },
  async draw(rows, width, view) {
    const { unit } = metricShown(view);
    const [label, { zone }] = [chosenLabel(view, mapped), view];
    const map = await choropleth(rows, width, {
      label,
      tick: (it) => tick(it, unit),
      tip: (it) => [`${label}: ${inUnit(it.value, unit)}`],
      pick: (id) => pickZone(id === zone ? undefined : id),
      borough: chosen(view, mapped) === DROPOFFS ? undefined : view.borough,
      zone,
    });
    const link =
      zone !== undefined &&
      button(`Open the page of ${zoneName(zone)}`, () => openZonePage(zone), { class: "link" });
    return [...map, link];
  },
  notes(rows) {
    const off =
      sum(rows, (it) => (it.is_mapped ? 0 : it.trip_count)) / sum(rows, (it) => it.trip_count);
    return [
      `Left off the map: ${portion(off)} of trips, in no known zone or outside the city.`,
      schematicNote(),
    ];
  },
};
