import { greatest, group, sum } from "d3";
import type { Chart } from "../chart/card";
import { MUTED, seriesColour, serviceColour } from "../chart/colour";
import type { Panel } from "../chart/panel";
import { bars, lines, rowTips } from "../chart/plot";
import { table } from "../chart/table";
import type { Answer } from "../data/ask";
import { compact, count, hourName, inUnit, spoken, whole } from "../format";
import { Absent, metricOf, serviceOf } from "../site";
import { NO_RIDES, stationMap } from "./bikes-map";
import {
  BIKES,
  calibration,
  hasSimulation,
  isReal,
  type Route,
  riders,
  routes,
} from "./bikes-rides";
import { bikeOrTaxi } from "./bikes-taxis";

type ByRider = Answer<{ rider_type: string | null }>;
type ByHour = Answer<{ rider_type: string | null; hour: number }>;

const LISTED = 12;
const RIDERS = ["Members", "Casual"];

const riderName = (type: string | null) =>
  RIDERS[["member", "casual"].indexOf(type ?? "")] ?? "Not recorded";
const riderColour = (name: string) =>
  RIDERS.includes(name) ? seriesColour(RIDERS.indexOf(name)) : MUTED;
const routeName = (it: Route) =>
  it.is_round_trip ? `${it.start_name} and back` : `${it.start_name} to ${it.end_name}`;

const busiestRoutes: Chart<Route> = {
  id: "bike-routes",
  title: "The busiest routes",
  subtitle: "From one station to another, or back to the same one.",
  half: true,
  height: 540,
  empty: NO_RIDES,
  query: (view) => routes(view, LISTED),
  draw(rows) {
    const time = (it: Route) => inUnit(it.mean_duration_min, "minutes").replace(" ", "\u00a0");
    const colour = () => serviceColour(BIKES);
    const listed = table(rows, [
      { label: "Route", cell: routeName },
      { label: "Rides", cell: bars(rows, (it) => it.value, whole, colour) },
      { label: "Mean time", numeric: true, cell: time },
    ]);
    return [
      rowTips(listed, rows, (it) => [
        routeName(it),
        count(it.value, "ride"),
        `${time(it)} on average`,
      ]),
    ];
  },
};

const byHour: Chart<ByHour> = {
  id: "bike-hours",
  title: "Rides by hour",
  subtitle: "All the rides that began in each hour of the day.",
  half: true,
  empty: NO_RIDES,
  query: (view) => riders(view, ["trips"], ["rider_type", "hour"]),
  draw: (rows, width) =>
    lines(
      rows.map((it) => ({ series: riderName(it.rider_type), at: it.hour, value: it.value })),
      width,
      { colour: riderColour, tick: compact, format: whole },
    ),
};

const membersAndCasual: Chart<ByRider> = {
  id: "bike-riders",
  title: "Members and casual riders",
  subtitle: "A casual rider pays by the ride or the day.",
  half: true,
  height: 160,
  empty: NO_RIDES,
  query: (view) =>
    riders(
      view,
      ["trips", "mean_duration_min", ...(isReal(view) ? ["electric_share"] : [])],
      ["rider_type"],
    ),
  draw(rows) {
    const ordered = [...RIDERS, riderName(null)].filter((name) =>
      rows.some((it) => riderName(it.rider_type) === name),
    );
    const columns = [...group(rows, (it) => it.metric)].toReversed().map(([metric, own]) => {
      const { label, unit } = metricOf(metric);
      const value = (name: string) => own.find((it) => riderName(it.rider_type) === name)?.value;
      const format = (it: number | null | undefined) => inUnit(it, unit);
      return {
        label: metric === "trips" ? "Rides" : label,
        cell: bars(ordered, value, format, riderColour),
        text: (name: string) => format(value(name)),
      };
    });
    const listed = table(ordered, [{ label: "Riders", cell: (it) => it }, ...columns]);
    return [
      rowTips(listed, ordered, (name) => [
        name,
        ...columns.map((it) => `${it.label}: ${it.text(name)}`),
      ]),
    ];
  },
};

export const bikes: Panel = {
  id: "bikes",
  label: "Bikes",
  question: "Where do bike rides go?",
  wanted: () => Boolean(serviceOf(BIKES)) || hasSimulation(),
  charts: [stationMap, busiestRoutes, byHour, membersAndCasual, bikeOrTaxi],
  async answer(view, get) {
    const [hours, [top]] = await Promise.all([
      get<Answer<{ hour: number }>>(riders(view, ["trips"], ["hour"])),
      get<Route>(routes(view, LISTED), "The route"),
    ]);
    const peak = greatest(hours, (it) => it.value);
    if (!peak) throw new Absent(NO_RIDES);
    const rides = `${spoken(sum(hours, (it) => it.value))} ${isReal(view) ? "" : "simulated "}rides`;
    const route = top ? `, and the busiest route is ${routeName(top)}` : "";
    const [fit] = isReal(view)
      ? []
      : await get<{ is_calibrated: boolean }>(calibration(view), "The calibration");
    const doubt = fit && !fit.is_calibrated ? ". The count is uncalibrated" : "";
    return `Of ${rides}, the most begin in the hour from ${hourName(peak.hour)}${route}${doubt}`;
  },
};
