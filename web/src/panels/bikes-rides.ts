/** The bike panel's queries, for whichever kind of ride is chosen. No query mixes two kinds. */

import { chosen, type Setting } from "../chart/card";
import { ask } from "../data/ask";
import { indent, type Query, read, refine, text, withCaveat } from "../data/query";
import type { Options } from "../menu";
import { Absent, hasRows, metricOf, serviceOf, site } from "../site";
import type { View } from "../view";

export const BIKES = "citibike";

export const hasSimulation = () => hasRows("mart_sim_hours");

const SIMULATED: Options = [
  ["observed", "Simulated, from the live feed"],
  ["modelled", "Simulated, wholly modelled"],
];

const LABELS: Record<string, string> = {
  observed:
    "Simulated rides: dock and time are from the live feed. Destination, duration and rider are modelled.",
  modelled: "Simulated rides: all of this is modelled, and none of it happened.",
};

export const kind: Setting = {
  name: "rides",
  label: "Rides",
  options: () => [
    ["real", site.synthetic_note ? "The generated archive" : "Real rides"],
    ...(hasSimulation() ? SIMULATED : []),
  ],
};

export const isReal = (view: View) => chosen(view, kind) === "real";

/** The panel is about bikes, whichever services are chosen. */
export function onBikes(view: View, query: (bikes: View) => Query): Query {
  const active = view.active.filter((it) => it !== "service" && it !== "operator");
  const made = query({ ...view, services: [BIKES], operator: undefined, active });
  const ignored =
    active.length < view.active.length &&
    (!view.services.includes(BIKES) || view.operator !== undefined);
  return ignored ? withCaveat(made, "Not filtered by service or operator.") : made;
}

/** The catalogue's own SQL for a metric, over a mart that has its components. */
export function measured(metric: string, keys: string, facts: string): string {
  const sql = metricOf(metric).value_sql.replaceAll("{keys}", keys).replaceAll("{facts}", facts);
  return `(\n  ${indent(sql)}\n)`;
}

function choose(
  view: View,
  real: (bikes: View) => Query,
  simulated: (bikes: View, test: string) => Query,
): Query {
  const source = chosen(view, kind);
  if (source === "real") {
    if (serviceOf(BIKES)) return onBikes(view, real);
    throw new Absent("This release has no real bike rides. Choose simulated ones to see those.");
  }
  const query = onBikes(view, (bikes) => simulated(bikes, `source = ${text(source)}`));
  // The label is a column too, so that it goes with every table and download.
  const sql = `select ${text(`simulated: ${source}`)} as rides, *\nfrom (\n  ${indent(query.sql)}\n)`;
  return withCaveat({ ...query, sql }, LABELS[source] ?? "");
}

export const calibration = (view: View) =>
  read(
    { ...view, active: [] },
    "mart_sim_hours",
    {},
    (source) =>
      `select bool_and(is_calibrated) as is_calibrated from ${source} and source = ${text(chosen(view, kind))}`,
  );

const MONTHLY = { service: text(BIKES), month: "month" };
const STATIONS =
  "(select distinct station_id, station_name, latitude, longitude from mart_bike_stations)";
const ENDS = "start_station_id, end_station_id";

export interface Station {
  station_name: string;
  latitude: number;
  longitude: number;
  value: number;
}

export function stations(view: View): Query {
  const placed = (facts: string) => `with facts as (select ${facts})
select station_id, station_name, latitude, longitude, value
from ${measured("trips", "station_id", "facts")}
inner join ${STATIONS} using (station_id)
where value > 0 and latitude is not null
order by value desc, station_id`;
  return choose(
    view,
    (bikes) =>
      read(bikes, "mart_bike_stations", MONTHLY, (source) =>
        placed(`station_id, trips from ${source}`),
      ),
    (bikes, test) =>
      read(bikes, "mart_sim_routes", {}, (source) =>
        placed(
          `distinct start_station_id as station_id, start_station_trips as trips from ${source} and ${test}`,
        ),
      ),
  );
}

export interface Route {
  start_name: string;
  end_name: string;
  start_latitude: number;
  start_longitude: number;
  end_latitude: number;
  end_longitude: number;
  is_round_trip: boolean;
  value: number;
  mean_duration_min: number | null;
}

export function routes(view: View, most: number): Query {
  const named = (
    facts: string,
  ) => `with facts as (select ${ENDS}, trips, duration_seconds, ${facts})
select ${ENDS}, start_station_id = end_station_id as is_round_trip,
  coalesce(starts.station_name, start_station_id) as start_name,
  coalesce(ends.station_name, end_station_id) as end_name,
  starts.latitude as start_latitude, starts.longitude as start_longitude,
  ends.latitude as end_latitude, ends.longitude as end_longitude,
  counted.value, timed.value as mean_duration_min
from ${measured("trips", ENDS, "facts")} as counted
inner join ${measured("mean_duration_min", ENDS, "facts")} as timed using (${ENDS})
inner join ${STATIONS} as starts on starts.station_id = start_station_id
inner join ${STATIONS} as ends on ends.station_id = end_station_id
order by counted.value desc, ${ENDS}
limit ${most}`;
  return choose(
    view,
    (bikes) =>
      read(bikes, "mart_bike_routes", MONTHLY, (source) => named(`duration_trips from ${source}`)),
    (bikes, test) =>
      read(bikes, "mart_sim_routes", {}, (source) =>
        named(`trips as duration_trips from ${source} and ${test}`),
      ),
  );
}

const DAY_TYPE = "case when isodow(date) > 5 then 'weekend' else 'weekday' end";

/** One row for each metric and group, as `ask` gives them. */
export function riders(view: View, metrics: string[], by: string[]): Query {
  const keys = by.join(", ");
  const query = choose(
    view,
    (bikes) => ask(bikes, { metrics, by }),
    (bikes, test) =>
      read(bikes, "mart_sim_hours", { day_type: DAY_TYPE }, (source) => {
        const each = metrics.map(
          (it) =>
            `select ${keys}, ${text(it)} as metric, value from ${measured(it, keys, "facts")}`,
        );
        return `with facts as (
  select ${keys}, trips, duration_seconds, trips as duration_trips from ${source} and ${test}
)
${each.join("\nunion all\n")}`;
      }),
  );
  return refine(query, `select * from answer order by ${keys}, metric`);
}
