// The map as a file.

import { colour, FONT } from "./look.js";

const MARGIN = 20;
/** Browsers refuse a canvas with much longer sides. */
const MAX_PIXELS = 8000;

/**
 * @param {string} format `json`, `svg` or `png`
 * @param {MapData} map
 * @param {import("./drawing.js").Drawing} drawing
 */
export function download(format, map, drawing) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(file(format, map, drawing));
  link.download = `map.${format}`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** @type {(...given: Parameters<typeof download>) => Blob} */
function file(format, map, drawing) {
  const { graph, container } = drawing;
  const background = colour(container, "ink", 0);
  if (format === "svg") return new Blob([svg(graph, background)], { type: "image/svg+xml" });
  if (format === "json") {
    const json = JSON.stringify({ ...map, positions: drawing.positions() }, null, 2);
    return new Blob([json], { type: "application/json" });
  }
  const { w, h } = graph.elements().boundingBox();
  const scale = Math.min(2, MAX_PIXELS / Math.max(w, h));
  return graph.png({ output: "blob", full: true, bg: background, scale });
}

/**
 * @param {Element | null} parent
 * @param {string} name
 * @param {Record<string, string | number>} attributes
 */
function add(parent, name, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, String(value));
  parent?.append(element);
  return element;
}

/**
 * The library writes no SVG, so this redraws what it has laid out.
 * @param {cytoscape.Core} graph
 * @param {string} background
 */
function svg(graph, background) {
  const { x1, y1, w, h } = graph.elements().boundingBox();
  const frame = { x: x1 - MARGIN, y: y1 - MARGIN, width: w + 2 * MARGIN, height: h + 2 * MARGIN };
  const viewBox = Object.values(frame).join(" ");
  const root = add(null, "svg", { viewBox, "font-family": FONT, "text-anchor": "middle" });
  add(root, "rect", { ...frame, fill: background });
  for (const group of graph.nodes(":parent")) addNode(root, group);
  for (const edge of graph.edges(":visible")) addEdge(root, edge);
  for (const node of graph.nodes(":childless")) addNode(root, node);
  return new XMLSerializer().serializeToString(root);
}

/**
 * @param {Element} root
 * @param {cytoscape.NodeSingular} node
 */
function addNode(root, node) {
  const [{ x, y }, width, height] = [node.position(), node.outerWidth(), node.outerHeight()];
  const paint = { fill: node.style("background-color"), stroke: node.style("border-color") };
  add(root, "rect", { x: x - width / 2, y: y - height / 2, width, height, rx: 8, ...paint });
  const lines = String(node.style("label")).split("\n");
  const top = node.isParent() ? y - height / 2 - 6 : y + 12 - 8 * lines.length;
  for (const [row, line] of lines.entries()) {
    const font = { "font-size": node.style("font-size"), fill: node.style("color") };
    add(root, "text", { x, y: top + 16 * row, ...font }).textContent = line;
  }
}

/**
 * @param {Element} root
 * @param {cytoscape.EdgeSingular} edge
 */
function addEdge(root, edge) {
  const [start, end] = [edge.sourceEndpoint(), edge.targetEndpoint()];
  const controls = edge.controlPoints() ?? [start];
  const bend = controls[controls.length - 1];
  // Each curve ends halfway to the next control point.
  const curves = controls.map(({ x, y }, at) => {
    const next = controls[at + 1];
    return `Q${x} ${y} ${next ? `${(x + next.x) / 2} ${(y + next.y) / 2}` : `${end.x} ${end.y}`}`;
  });
  const [stroke, opacity] = [edge.style("line-color"), edge.style("opacity")];
  const group = add(root, "g", { opacity });
  add(group, "path", {
    d: `M${start.x} ${start.y}${curves.join("")}`,
    fill: "none",
    stroke,
    "stroke-width": edge.data("width"),
    "stroke-dasharray": edge.hasClass("inferred") ? "6 3" : "none",
  });
  const degrees = (Math.atan2(end.y - bend.y, end.x - bend.x) * 180) / Math.PI;
  const transform = `translate(${end.x} ${end.y}) rotate(${degrees})`;
  add(group, "path", { d: "M1 0L-8 4.5V-4.5Z", fill: stroke, transform });
}
