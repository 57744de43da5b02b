/** One zone's own page. Its charts read tables that are split by zone, so they fetch that zone's rows alone. */

import type { Chart } from "../chart/card";
import { FEWEST } from "../chart/choropleth";
import { ACCENT, seriesColour } from "../chart/colour";
import { NO_TRIPS } from "../chart/live";
import type { Panel } from "../chart/panel";
import { bars, lines, rowTips } from "../chart/plot";
import { table } from "../chart/table";
import { type Answer, ask } from "../data/ask";
import { refine, without } from "../data/query";
import { button } from "../dom";
import { count, inUnit, percent, portion, spoken, tick, whole } from "../format";
import { describeMonths } from "../months";
import { Absent, metricOf, site, zoneName } from "../site";
import { openZonePage } from "../view";
import { comparableMonths, yearBefore } from "./headline";
import { type Ranked, ranking } from "./places";
import { dailyTrips, grid } from "./week";

interface End {
  zone_id: number;
  zone: string;
  value: number;
  share: number;
}

const LISTED = 10;

function ends(id: string, title: string, here: string, there: string): Chart<End> {
  return {
    id,
    title,
    subtitle: `The top ${LISTED} zones.`,
    half: true,
    height: 330,
    empty: "No such trips match these filters.",
    query: (view) =>
      refine(
        ask(here === "pickup_zone" ? without(view, "borough") : without(view, "zone", "borough"), {
          metrics: ["trips"],
          by: [there],
          only: { [here]: view.zone ?? 0 },
        }),
        `select zone_id, zone, value, value / sum(value) over () as share
from answer inner join dim_zone on zone_id = ${there}
order by value desc, zone_id`,
      ),
    draw(rows, _, view) {
      const top = rows.slice(0, LISTED);
      const listed = table(top, [
        {
          label: `${here === "pickup_zone" ? "From" : "To"} ${zoneName(view.zone ?? 0)}, ${here === "pickup_zone" ? "to" : "from"}`,
          cell: (it) => button(it.zone, () => openZonePage(it.zone_id), { class: "name" }),
        },
        {
          label: "Trips",
          cell: bars(
            top,
            (it) => it.value,
            whole,
            () => ACCENT,
          ),
        },
        { label: "Share", numeric: true, cell: (it) => portion(it.share) },
      ]);
      return [rowTips(listed, top, (it) => [it.zone, count(it.value, "trip")])];
    },
  };
}

interface Journey {
  airport: string;
  hour: number;
  value: number;
  p90: number;
}

function toAirports(id: string, title: string, measure: string): Chart<Journey> {
  const [usual, bad] = [`median_to_airport_${measure}`, `p90_to_airport_${measure}`];
  const part = (metric: string, value = "value") =>
    `max(case when metric = '${metric}' then ${value} end)`;
  return {
    id,
    title,
    subtitle:
      "The line is the median trip. Its band reaches up to a bad day: the figure that one trip in ten exceeds.",
    half: true,
    empty: `No hour has ${FEWEST} such trips from here to an airport.`,
    query: (view) =>
      refine(
        ask(without(view, "borough"), {
          metrics: [usual, bad, "trips"],
          by: ["dropoff_airport", "hour"],
        }),
        `select dropoff_airport as airport, hour, ${part(usual)} as value, ${part(bad)} as p90,
  round(${part("trips")} * ${part(usual, "coverage")}) as "sample"
from answer
group by 1, 2
having "sample" >= ${FEWEST}
order by 1, 2`,
      ),
    draw(rows, width) {
      const { unit } = metricOf(usual);
      const points = rows.map((it) => ({
        series: it.airport,
        at: it.hour,
        value: it.value,
        low: it.value,
        high: it.p90,
      }));
      return lines(points, width, {
        colour: (it) => seriesColour(site.dimensions.dropoff_airport?.values.indexOf(it) ?? 0),
        tick: (it) => tick(it, unit),
        format: (it) => inUnit(it, unit),
        band: (it) => `On a bad day: ${inUnit(it.high, unit)}`,
      });
    },
    notes: () => [`An hour with under ${FEWEST} trips is left out.`],
  };
}

export const zonePage: Panel = {
  id: "zone",
  label: "A zone’s own page",
  question: "",
  charts: [
    { ...dailyTrips, id: "zone-days" },
    { ...grid, id: "zone-week" },
    ends("zone-destinations", "Where its trips go", "pickup_zone", "dropoff_zone"),
    ends("zone-origins", "Where its arrivals come from", "dropoff_zone", "pickup_zone"),
    toAirports("zone-airport-times", "Minutes to the airports", "min"),
    toAirports("zone-airport-costs", "Cost to the airports, with fees and tips", "total"),
  ],
  async answer(view, get) {
    const latest = comparableMonths(view);
    const periods = { latest, before: latest.map(yearBefore) };
    const [[total], zones, years] = await Promise.all([
      get<Answer>(ask(view, { metrics: ["trips"] })),
      get<Ranked>(ranking(without(view, "borough")), "The rank"),
      latest.length
        ? get<Answer<{ period: string }>>(ask(view, { metrics: ["trips"], periods }), "The change")
        : [],
    ]);
    if (!total?.value) throw new Absent(NO_TRIPS);
    const rank = zones.find((it) => it.zone_id === view.zone)?.rank;
    const place = rank ? `, which makes it number ${rank} of ${count(zones.length, "zone")}` : "";
    const [now, then] = Object.keys(periods).map(
      (it) => years.find(({ period }) => period === it)?.value ?? 0,
    );
    const opening = `${zoneName(view.zone ?? 0)} had ${spoken(total.value)} pickups${place}`;
    if (!then) return `${opening}. There are none a year earlier to compare them with`;
    const moved = (now ?? 0) / then - 1;
    return `${opening}. In ${describeMonths(latest)} they were ${moved < 0 ? "down" : "up"} ${percent(Math.abs(moved))} on a year earlier, from ${whole(then)} to ${whole(now)}`;
  },
};
