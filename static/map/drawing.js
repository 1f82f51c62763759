// The canvas: draws a map, and moves over it.

import { arrange } from "./layout.js";
import { caption, styles, toneOf, widthOf } from "./look.js";
import { strands } from "./strands.js";

const MARGIN = 24;
/** Fitting never enlarges past this. */
const NATURAL_ZOOM = 1.15;

export class Drawing {
  /** @param {HTMLElement} container */
  constructor(container) {
    this.container = container;
    this.graph = cytoscape({ container, minZoom: 0.05, maxZoom: 3, autounselectify: true });
    this.graph.boxSelectionEnabled(false);
    /** @type {Strand[]} */
    this.strands = [];
    /** @type {Set<string>} */
    this.tones = new Set();
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.paint());
  }

  paint() {
    this.graph.style(styles(this.container, this.tones));
  }

  /**
   * @param {MapData} map
   * @param {Positions} saved
   */
  draw(map, saved) {
    this.strands = strands(map.edges);
    this.tones = new Set(map.nodes.map(toneOf));
    const positions = { ...arrange(map.nodes, this.strands, widthOf), ...saved };
    const heaviest = Math.log(Math.max(20, this.strands[0]?.count ?? 0));
    this.graph.elements().remove();
    this.paint();
    this.graph.add([
      ...map.nodes.map((node) => ({
        data: {
          id: node.id,
          parent: node.parent ?? undefined,
          label: node.label,
          caption: caption(node).join("\n"),
          width: widthOf(node),
        },
        position: positions[node.id] && { ...positions[node.id] },
        classes: toneOf(node),
      })),
      ...this.strands.map(({ from, to, status, count, strong }) => ({
        data: { source: from, target: to, strong, width: 1 + 2.5 * (Math.log(count) / heaviest) ** 2 },
        classes: status,
      })),
    ]);
    // Dragging the inside of a group moves the view: there may be nothing else in sight.
    this.graph.nodes(":parent").panify();
  }

  /** @param {boolean} all */
  showEdges(all) {
    this.graph.edges("[!strong]").toggleClass("weak", !all);
  }

  /** @param {string | null} id */
  highlight(id) {
    this.graph.batch(() => {
      this.graph.elements().removeClass("chosen aside sent received");
      const node = this.graph.getElementById(id ?? "");
      if (node.empty()) return;
      node.addClass("chosen");
      if (node.isParent()) return;
      node.outgoers("edge").addClass("sent");
      node.incomers("edge").addClass("received");
      this.graph.elements("edge, :childless").difference(node.closedNeighborhood()).addClass("aside");
    });
  }

  /** @param {string | null} [id] the node to fill the view with, or else all */
  fit(id) {
    const node = this.graph.getElementById(id ?? "");
    const wanted = node.empty() ? this.graph.nodes() : node;
    this.graph.resize().fit(wanted, MARGIN);
    if (this.graph.zoom() > NATURAL_ZOOM) this.graph.zoom(NATURAL_ZOOM).center(wanted);
  }

  /** @param {number} factor */
  zoom(factor) {
    const renderedPosition = { x: this.graph.width() / 2, y: this.graph.height() / 2 };
    this.graph.zoom({ level: this.graph.zoom() * factor, renderedPosition });
  }

  /** @param {string} id */
  bringIntoView(id) {
    const node = this.graph.getElementById(id);
    const { x1, y1, x2, y2 } = node.renderedBoundingBox();
    if (x1 < 0 || y1 < 0 || x2 > this.graph.width() || y2 > this.graph.height()) this.graph.center(node);
  }

  /**
   * The nearest node in a direction, or the first if none is chosen.
   * @param {string | null} id
   * @param {number[]} direction
   */
  neighbour(id, [right, down]) {
    const [from, leaves] = [this.graph.getElementById(id ?? ""), this.graph.nodes(":childless")];
    if (from.empty()) return leaves.first().id();
    const { value, ele } = leaves.min((node) => {
      const [x, y] = [node.position("x") - from.position("x"), node.position("y") - from.position("y")];
      const ahead = x * right + y * down;
      return ahead > 1 ? ahead + 3 * Math.abs(x * down + y * right) : Infinity;
    });
    return value < Infinity ? ele.id() : id;
  }

  /** @returns {Positions} */
  positions() {
    const rounded = this.graph.nodes(":childless").map((node) => {
      const { x, y } = node.position();
      return [node.id(), { x: Math.round(x), y: Math.round(y) }];
    });
    return Object.fromEntries(rounded);
  }
}
