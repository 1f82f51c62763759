// How nodes and lines look. The colours come from map.css, so that the legend and both themes agree with them.

import { NODE_HEIGHT, PADDING } from "./layout.js";

export const FONT = "system-ui, sans-serif";
const FONT_SIZE = 13;
const LONGEST_LABEL = 30;
const ruler = document.createElement("canvas").getContext("2d");

/** @param {string} text */
const keepEnd = (text) => (text.length > LONGEST_LABEL ? `…${text.slice(1 - LONGEST_LABEL)}` : text);

/** @param {string} text */
const keepEnds = (text) =>
  text.length > LONGEST_LABEL ? `${text.slice(0, 12)}…${text.slice(13 - LONGEST_LABEL)}` : text;

/**
 * The two lines on a node. Change and severity are spelled out, so that colour is never the only sign.
 * @param {MapNode} node
 */
export function caption(node) {
  const state = [node.severity, node.change?.replace("_", " ")].filter(Boolean).join(" · ");
  return [keepEnds(node.label), state || keepEnd(node.detail)].filter(Boolean);
}

/** @param {MapNode} node */
export function widthOf(node) {
  if (!ruler) return 160;
  ruler.font = `${FONT_SIZE}px ${FONT}`;
  return Math.max(56, ...caption(node).map((line) => ruler.measureText(line).width)) + 22;
}

/**
 * The class that gives a node its colour.
 * @param {MapNode} node
 */
export const toneOf = (node) =>
  node.severity ?? (node.change ? `change-${node.change}` : `kind-${node.kind}`);

/**
 * Asks the browser what a colour of the style sheets is now.
 * @param {Element} within
 * @param {string} tone a class that sets `--tone`
 * @param {number} [strength] how much of it, in percent, over the background
 */
export function colour(within, tone, strength = 100) {
  const probe = within.appendChild(document.createElement("span"));
  probe.className = tone;
  probe.style.color = `color-mix(in srgb, var(--tone) ${strength}%, var(--surface))`;
  const channels = getComputedStyle(probe).color.match(/[\d.]+/g) ?? [];
  probe.remove();
  return `rgb(${channels.slice(0, 3).map((channel) => Math.round(Number(channel) * 255))})`;
}

/**
 * @param {Element} within
 * @param {Iterable<string>} tones
 * @returns {cytoscape.StylesheetJson}
 */
export function styles(within, tones) {
  const [text, line, accent] = ["ink", "neutral", "busy"].map((tone) => colour(within, tone));
  /** @param {string} tone @returns {cytoscape.StylesheetJson} */
  const toned = (tone) => [
    {
      selector: `node.${tone}`,
      style: { "background-color": colour(within, tone, 13), "border-color": colour(within, tone, 70) },
    },
    {
      selector: `node.${tone}:parent`,
      style: { "background-color": colour(within, tone, 3), "border-color": colour(within, tone, 40) },
    },
  ];
  return [
    {
      selector: "node",
      style: {
        shape: "round-rectangle",
        width: "data(width)",
        height: NODE_HEIGHT,
        label: "data(caption)",
        color: text,
        "border-width": 1,
        "font-family": FONT,
        "font-size": FONT_SIZE,
        "line-height": 1.25,
        "text-valign": "center",
        "text-wrap": "wrap",
        "overlay-opacity": 0,
      },
    },
    {
      selector: ":parent",
      style: {
        label: "data(label)",
        padding: `${PADDING}px`,
        "font-size": 15,
        "font-weight": 600,
        "text-valign": "top",
        "text-margin-y": -3,
      },
    },
    ...[...tones].flatMap(toned),
    { selector: "node.kind-more", style: { "border-style": "dashed" } },
    {
      selector: "edge",
      style: {
        width: "data(width)",
        opacity: 0.5,
        events: "no",
        "line-color": line,
        "target-arrow-color": line,
        "target-arrow-shape": "triangle",
        "arrow-scale": 0.85,
      },
    },
    {
      selector: "edge[weights]",
      style: {
        "curve-style": "unbundled-bezier",
        "edge-distances": "node-position",
        "source-endpoint": "data(exit)",
        "target-endpoint": "data(entry)",
        "control-point-weights": "data(weights)",
        "control-point-distances": "data(distances)",
      },
    },
    { selector: "edge.inferred", style: { "line-style": "dashed", "target-arrow-shape": "vee" } },
    { selector: "edge.away", style: { display: "none" } },
    { selector: "edge.aside", style: { opacity: 0.1 } },
    { selector: "node.aside", style: { "text-opacity": 0.6, "border-opacity": 0.3 } },
    .../** @type {const} */ ([
      ["sent", accent],
      ["received", colour(within, "findings")],
    ]).map(([name, tone]) => ({
      selector: `edge.${name}`,
      style: /** @type {const} */ ({
        opacity: 0.8,
        "z-index": 1,
        "line-color": tone,
        "target-arrow-color": tone,
      }),
    })),
    { selector: "node.chosen", style: { "border-width": 3, "border-color": accent } },
  ];
}
