/**
 * Turns a part of the page into an SVG or a PNG that stands alone.
 *
 * Text and boxes are traced from where the browser laid them out, so a table saves as a plot does.
 */

import sansUrl from "@fontsource-variable/libre-franklin/files/libre-franklin-latin-wght-normal.woff2?url";
import serifUrl from "@fontsource-variable/source-serif-4/files/source-serif-4-latin-wght-normal.woff2?url";
import { create, select } from "d3";

const PIXELS_TO_ONE = 3;
const FONTS = { "Libre Franklin": sansUrl, "Source Serif": serifUrl };
const FONT = ["font-family", "font-size", "font-weight"];
const PAINT = `fill fill-opacity stroke stroke-opacity stroke-width stroke-dasharray paint-order
  text-anchor vector-effect`.split(/\s+/);

function dataUrl(content: Blob): Promise<string> {
  return new Promise((resolve) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.readAsDataURL(content);
  });
}

async function fontFaces(): Promise<string> {
  const faces = Object.entries(FONTS).map(async ([family, url]) => {
    const source = await dataUrl(await (await fetch(url)).blob());
    return `@font-face{font-family:"${family}";font-weight:100 900;src:url(${source})}`;
  });
  return (await Promise.all(faces)).join("");
}

/** With what the page's styles gave each part written on it. */
function copyOfPlot(plot: SVGSVGElement, into: SVGElement): void {
  const copy = plot.cloneNode(true) as SVGSVGElement;
  const copies = [copy, ...copy.querySelectorAll("*")];
  for (const [i, part] of [plot, ...plot.querySelectorAll("*")].entries()) {
    const [own, inherited] = [part, part.parentElement ?? part].map((it) => getComputedStyle(it));
    for (const name of [...FONT, ...PAINT]) {
      const value = own?.getPropertyValue(name) ?? "";
      if (value.startsWith("url")) continue;
      if (i && value === inherited?.getPropertyValue(name)) copies[i]?.removeAttribute(name);
      else copies[i]?.setAttribute(name, value);
    }
  }
  const { x, y } = plot.getBoundingClientRect();
  select(copy).attr("x", x).attr("y", y).attr("overflow", getComputedStyle(plot).overflow);
  select(copy).selectAll("style").remove();
  into.append(copy);
}

function traceText(node: Text, style: CSSStyleDeclaration, into: SVGElement): void {
  const lines: { box: DOMRect; start: number; end: number }[] = [];
  const range = new Range();
  for (const { index, 0: word } of node.data.matchAll(/[^\s-]+-?|-/g)) {
    range.setStart(node, index);
    range.setEnd(node, index + word.length);
    const [box, line] = [range.getBoundingClientRect(), lines.at(-1)];
    if (line && Math.abs(line.box.y - box.y) < 2) line.end = index + word.length;
    else lines.push({ box, start: index, end: index + word.length });
  }
  for (const { box, start, end } of lines) {
    const text = select(into).append("text").text(node.data.slice(start, end));
    text
      .attr("x", box.x)
      .attr("y", box.y + 0.79 * box.height)
      .attr("fill", style.color);
    for (const name of FONT) text.attr(name, style.getPropertyValue(name));
  }
}

function traceBox(element: Element, style: CSSStyleDeclaration, into: SVGElement): void {
  const { x, y, width, height, right, bottom } = element.getBoundingClientRect();
  const path = (d: string, colour: string) =>
    select(into).append("path").attr("d", d).attr("stroke", colour).attr("fill", "none");
  const isRound = style.borderRadius === "50%";
  const isFilled = style.backgroundColor !== "rgba(0, 0, 0, 0)";
  if (isFilled || isRound) {
    const box = select(into).append("rect").attr("x", x).attr("y", y);
    box
      .attr("width", width)
      .attr("height", height)
      .attr("rx", isRound ? width : null);
    box.attr("fill", isFilled ? style.backgroundColor : "none");
    if (!isFilled) box.attr("stroke", style.borderTopColor);
  }
  if (style.backgroundImage !== "none") path(`M${x},${bottom}L${right},${y}`, style.borderTopColor);
  const sides = {
    top: `M${x},${y}H${right}`,
    bottom: `M${x},${bottom}H${right}`,
    left: `M${x},${y}V${bottom}`,
    right: `M${right},${y}V${bottom}`,
  };
  for (const [side, d] of isRound ? [] : Object.entries(sides)) {
    const line = style.getPropertyValue(`border-${side}-style`);
    if (line === "none") continue;
    const border = path(d, style.getPropertyValue(`border-${side}-color`));
    border.attr("stroke-dasharray", line === "solid" ? null : "2 2");
  }
}

function trace(element: Element, into: SVGElement): void {
  const style = getComputedStyle(element);
  if (style.display === "none") return;
  if (element instanceof SVGSVGElement) copyOfPlot(element, into);
  else {
    traceBox(element, style, into);
    for (const child of element.childNodes) {
      if (child instanceof Text) traceText(child, style, into);
      else if (child instanceof Element) trace(child, into);
    }
  }
}

/** `sheet` is put on the page, out of sight, for as long as it takes to lay it out. */
export async function picture(
  sheet: HTMLElement,
  title: string,
  format: "svg" | "png",
): Promise<Blob> {
  const faces = await fontFaces();
  document.body.append(sheet);
  const { x, y, width, height } = sheet.getBoundingClientRect();
  const svg = create("svg").attr("width", width).attr("height", height);
  svg.attr("viewBox", [x, y, width, height].join(" ")).append("title").text(title);
  svg.append("style").text(faces);
  trace(sheet, svg.node() as SVGElement);
  sheet.remove();
  const text = new XMLSerializer().serializeToString(svg.node() as Node);
  const drawing = new Blob([text], { type: "image/svg+xml" });
  if (format === "svg") return drawing;
  const image = new Image();
  image.src = await dataUrl(drawing);
  await image.decode();
  const canvas = new OffscreenCanvas(width * PIXELS_TO_ONE, Math.ceil(height) * PIXELS_TO_ONE);
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob();
}
