/** Lays the asset graph out in rows by depth, which wrap to any width. */

import { create, group, linkVertical, max, mean, min, sum } from "d3";
import { withTooltip } from "../chart/tooltip";

export interface Edge {
  asset: string;
  stage: string;
  parent: string | null;
  description: string;
  is_upstream: boolean;
}

interface Box extends Edge {
  x: number;
  y: number;
  width: number;
}

const [LETTER, PADDING, HEIGHT, GAP, STEP] = [6.65, 14, 22, 6, 26];

function layOut(edges: Edge[], width: number): Map<string, Box> {
  const assets = group(edges, (it) => it.asset);
  const parents = (name: string) => assets.get(name)?.flatMap((it) => it.parent ?? []) ?? [];
  const depths = new Map<string, number>();
  const depth = (name: string): number => {
    if (!depths.has(name)) depths.set(name, (max(parents(name), depth) ?? -1) + 1);
    return depths.get(name) ?? 0;
  };
  const children = group(edges, (it) => it.parent);
  // An asset that reads nothing sits just above its first reader, and not at the top.
  const level = ({ asset, parent }: Edge) =>
    parent ? depth(asset) : (min(children.get(asset) ?? [], (it) => depth(it.asset)) ?? 1) - 1;
  const boxes = new Map<string, Box>();
  const firsts = [...assets.values()].flatMap((it) => it[0] ?? []);
  const under = (it: Edge) => mean(parents(it.asset), (name) => boxes.get(name)?.x) ?? 0;
  let y = 1;
  for (const [, members] of [...group(firsts, level)].sort(([a], [b]) => a - b)) {
    const rows: Box[][] = [[]];
    const length = (row: Box[]) => sum(row, (it) => it.width + GAP) - GAP;
    for (const edge of members.sort(
      (a, b) => Number(b.is_upstream) - Number(a.is_upstream) || under(a) - under(b),
    )) {
      const box = { ...edge, x: 0, y: 0, width: edge.asset.length * LETTER + PADDING };
      const row = rows.at(-1) ?? [];
      if (row.length && length([...row, box]) > width - 2) rows.push([box]);
      else row.push(box);
    }
    for (const row of rows) {
      let left = (width - length(row)) / 2;
      const [lit, rest] = [true, false].map((on) => row.filter((it) => it.is_upstream === on)) as [
        Box[],
        Box[],
      ];
      for (const box of rest.toSpliced(Math.floor(rest.length / 2), 0, ...lit)) {
        boxes.set(box.asset, { ...box, x: left + box.width / 2, y });
        left += box.width + GAP;
      }
      y += HEIGHT + GAP;
    }
    y += STEP;
  }
  return boxes;
}

export function drawLineage(edges: Edge[], width: number): Element {
  const boxes = layOut(edges, width);
  const height = (max(boxes.values(), (it) => it.y) ?? 0) + HEIGHT + 1;
  const svg = create("svg")
    .attr("class", "lineage")
    .attr("role", "img")
    .attr("aria-label", "Asset graph")
    .attr("width", width)
    .attr("height", height);
  const lit = (it: Edge) => (it.is_upstream ? "lit" : null);
  svg
    .selectAll("path")
    .data(
      edges
        .filter((it) => boxes.has(it.parent ?? ""))
        .sort((a, b) => Number(a.is_upstream) - Number(b.is_upstream)),
    )
    .join("path")
    .attr("class", lit)
    .attr("d", (it) => {
      const [from, to] = [boxes.get(it.parent ?? ""), boxes.get(it.asset)] as [Box, Box];
      return linkVertical()({ source: [from.x, from.y + HEIGHT], target: [to.x, to.y] });
    });
  const nodes = svg
    .selectAll("g")
    .data(boxes.values())
    .join("g")
    .attr("class", lit)
    .attr("data-asset", (it) => it.asset)
    .attr("transform", (it) => `translate(${it.x},${it.y})`);
  nodes
    .append("rect")
    .attr("x", (it) => -it.width / 2)
    .attr("width", (it) => it.width)
    .attr("height", HEIGHT)
    .attr("rx", 3);
  nodes
    .append("text")
    .attr("y", 15)
    .text((it) => it.asset);
  return withTooltip(svg.node() as Element, (target) => {
    const box = boxes.get(target.closest("g")?.dataset.asset ?? "");
    return box && [box.asset, box.description];
  });
}
