import * as Plot from "@observablehq/plot";
import { quantile } from "d3";
import type { Chart } from "../chart/card";
import { ACCENT, INK, legend, MUTED, serviceColour } from "../chart/colour";
import { plot, xAxis, yGrid } from "../chart/plot";
import { read } from "../data/query";
import { h } from "../dom";
import { count, inUnit, whole } from "../format";
import { zoneName } from "../site";
import { BIKES, measured, onBikes } from "./bikes-rides";

interface Pair {
  pickup_zone: number;
  dropoff_zone: number;
  rides: number;
  bike_min: number;
  taxi_min: number;
}

const DRAWN = 600;
const PAIR = "pickup_zone, dropoff_zone";
const FILTERED = {
  service: `'${BIKES}'`,
  year: "year",
  pickup_zone: "pickup_zone",
  borough: "(select borough from dim_zone where zone_id = pickup_zone)",
};

const minutes = (value: number) => inUnit(value, "minutes");
const isQuicker = (it: Pair) => it.bike_min < it.taxi_min;

export const bikeOrTaxi: Chart<Pair> = {
  id: "bike-or-taxi",
  title: "Bike or taxi: which is quicker?",
  subtitle:
    "Mean minutes between the same two zones, in the same months. Simulated rides are never counted here.",
  height: 400,
  empty: "No two zones have both bike rides and taxi trips between them in these months.",
  hasData: (rows) => rows.length > 0,
  query: (view) =>
    onBikes(view, (bikes) =>
      read(bikes, "mart_bike_taxi_times", FILTERED, (source) => {
        const side = (it: string) =>
          `${it}s as (select ${PAIR}, ${it}_trips as trips, ${it}_trips as duration_trips, ${it}_seconds as duration_seconds from ${source})`;
        return `with ${side("bike")},
${side("taxi")}
select ${PAIR}, ridden.value as rides, by_bike.value as bike_min, by_taxi.value as taxi_min
from ${measured("trips", PAIR, "bikes")} as ridden
inner join ${measured("mean_duration_min", PAIR, "bikes")} as by_bike using (${PAIR})
inner join ${measured("mean_duration_min", PAIR, "taxis")} as by_taxi using (${PAIR})
order by rides desc, ${PAIR}
limit ${DRAWN}`;
      }),
    ),
  draw(rows, width) {
    const slower = rows.map((it) => Math.max(it.bike_min, it.taxi_min));
    const most = 5 * Math.ceil((quantile(slower, 0.99) ?? 0) / 5);
    const colour = serviceColour(BIKES);
    const dot = { x: "taxi_min", y: "bike_min", r: "rides", clip: true };
    const chart = plot<Pair>(
      {
        width,
        height: 360,
        marginLeft: 48,
        marginRight: 20,
        marginBottom: 44,
        x: { domain: [0, most] },
        y: { domain: [0, most] },
        r: { range: [1, width > 640 ? 8 : 5] },
        marks: [
          yGrid((it) => `${it} min`),
          xAxis({ ticks: 5, label: "Minutes by taxi", labelAnchor: "center", labelArrow: false }),
          Plot.text(["Minutes by bike"], { frameAnchor: "top-left", dx: 6, dy: 6, fill: MUTED }),
          Plot.line([0, most], {
            x: (it) => it,
            y: (it) => it,
            stroke: MUTED,
            strokeDasharray: "4 3",
          }),
          Plot.dot(rows, {
            ...dot,
            fill: (it) => (isQuicker(it) ? colour : ACCENT),
            fillOpacity: 0.6,
          }),
          Plot.dot(rows, Plot.pointer({ ...dot, stroke: INK, strokeWidth: 2 })),
        ],
      },
      (it) => [
        `${zoneName(it.pickup_zone)} to ${zoneName(it.dropoff_zone)}`,
        `${minutes(it.bike_min)} by bike, over ${count(it.rides, "ride")}`,
        `${minutes(it.taxi_min)} by taxi`,
      ],
    );
    const wins = whole(rows.filter(isQuicker).length);
    return [
      h(
        "h4",
        {},
        `The bike is quicker on ${wins} of the ${count(rows.length, "pair")} most ridden`,
      ),
      legend([
        ["Bike is quicker", colour, "dot"],
        ["Taxi is quicker", ACCENT, "dot"],
        ["The same time", MUTED, "dashed"],
      ]),
      chart,
    ];
  },
  notes: () => [
    "Taxi takes in for-hire vehicles. Neither the wait nor the walk to a dock is counted, and the two are not taken at the same hours.",
  ],
};
