import * as Plot from "@observablehq/plot";
import { sum } from "d3";
import { type Chart, chosen, type Setting } from "../chart/card";
import { INK, NONE, rankedRamp } from "../chart/colour";
import { boroughLabels, frame, loadShapes, schematicNote, shapeAt, zoneLayer } from "../chart/map";
import { withTooltip } from "../chart/tooltip";
import { ask, sourceOf } from "../data/ask";
import { refine, without } from "../data/query";
import type { Options } from "../dom";
import { inUnit, portion, tick, whole } from "../format";
import { metricOf, site, zoneName, zoneOf } from "../site";
import { pickZone, type View } from "../view";

interface ZoneValue {
  zone_id: number;
  is_mapped: boolean;
  value: number | null;
  trip_count: number;
}

const DROPOFFS = "dropoffs";
/** A mean or a share of fewer trips than this is mostly noise, so it is not coloured. */
const FEWEST = 30;

const mapped: Setting = {
  name: "map",
  label: "Show",
  options(view) {
    const able = Object.values(site.metrics).filter(
      ({ name }) => name !== "trips" && sourceOf(view, { metrics: [name], by: ["pickup_zone"] }),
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
  subtitle: "Click a zone to filter the page to pickups there.",
  half: true,
  height: 560,
  settings: [mapped],
  empty: "These trips do not record this figure, or none match the filters.",
  query(view) {
    const ends = chosen(view, mapped) === DROPOFFS;
    const key = ends ? "dropoff_zone" : "pickup_zone";
    const { name } = metricShown(view);
    const part = (metric: string, column: string) =>
      `max(case when metric = '${metric}' then ${column} end)`;
    return refine(
      ask(ends ? view : without(view, "zone"), {
        metrics: [...new Set([name, "trips"])],
        by: [key],
      }),
      `select zone_id, zone, borough, is_mapped, ${part(name, "value")} as value,
  ${part(name, "coverage")} as coverage,
  ${part("trips", "value")} as trip_count
from answer inner join dim_zone on zone_id = ${key}
group by all
order by zone_id`,
    );
  },
  async draw(rows, width, view) {
    const shapes = await loadShapes();
    const { unit, kind, description } = metricShown(view);
    const label = mapped.options(view).find(([name]) => name === chosen(view, mapped))?.[1] ?? "";
    const isRatio = kind === "ratio";
    const byZone = new Map(rows.map((it) => [it.zone_id, it]));
    const shown = (row?: ZoneValue) =>
      row?.is_mapped && !(isRatio && row.trip_count < FEWEST) ? row.value : null;
    const scale = rankedRamp(
      rows.flatMap((it) => shown(it) ?? []),
      !isRatio,
    );
    const near =
      view.borough && chosen(view, mapped) !== DROPOFFS
        ? shapes.filter((it) => zoneOf(it.id)?.borough === view.borough)
        : [];
    const map = Plot.plot({
      ...frame(near.length > 1 ? near : shapes, width),
      color: { type: "identity" },
      ariaDescription: description,
      marks: [
        zoneLayer(shapes, (shape) => scale.colour(shown(byZone.get(shape.id)))),
        boroughLabels(shapes),
        Plot.geo(
          shapes.filter((it) => it.id === view.zone),
          { stroke: INK, strokeWidth: 2.5, pointerEvents: "none" },
        ),
      ],
    });
    map.setAttribute("role", "img");
    map.classList.add("map", "pickable");
    map.addEventListener("click", ({ target }) => {
      const id = shapeAt(shapes, target as Element)?.id;
      if (id) pickZone(id === view.zone ? undefined : id);
    });
    withTooltip(map, (target) => {
      const id = shapeAt(shapes, target)?.id;
      const row = byZone.get(id ?? 0);
      const figure = row ? `${label}: ${inUnit(row.value, unit)}` : "No trips";
      return id
        ? [
            zoneName(id),
            zoneOf(id)?.borough,
            figure,
            row && isRatio && `From ${whole(row.trip_count)} trips`,
          ]
        : undefined;
    });
    return [
      scale.legend(label, (it) => tick(it, unit), [
        isRatio ? `Under ${FEWEST} trips, or unknown` : "None",
        NONE,
      ]),
      map,
    ];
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
