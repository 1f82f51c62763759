// The canvas: draws a map, and moves over it.

import { arrange } from "./layout.js";
import { caption, styles, toneOf, widthOf } from "./look.js";
import { rectangleOf, route } from "./route.js";
import { betweenSiblings, FEW, strands } from "./strands.js";

const MARGIN = 24;
/** Fitting never enlarges past this. */
const NATURAL_ZOOM = 1.15;
/** Below this, no label can be read. */
const READABLE_ZOOM = 0.6;

/**
 * How far to move a drawing that spans `start` to `end`, so that it leaves no side of the view empty.
 * @param {number} start
 * @param {number} end
 * @param {number} view
 */
function slack(start, end, view) {
  if (end - start < view) return (view - start - end) / 2;
  return Math.min(0, MARGIN - start) + Math.max(0, view - MARGIN - end);
}

export class Drawing {
  /** @type {string | null | undefined} */
  fitted = null;
  fittedWidth = 0;

  /** @param {HTMLElement} container */
  constructor(container) {
    this.container = container;
    this.graph = cytoscape({ container, minZoom: 0.05, maxZoom: 3, autounselectify: true });
    this.graph.boxSelectionEnabled(false);
    /** @type {Strand[]} */
    this.strands = [];
    /** @type {Set<string>} */
    this.tones = new Set();
    addEventListener("resize", () => {
      if (container.clientWidth !== this.fittedWidth) this.open(this.fitted);
    });
    this.graph.on("dragfree", () => this.bend());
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
    const ties = betweenSiblings(map);
    const boxes = arrange(map.nodes, ties, widthOf);
    const summary = this.isBusy() ? [...ties.values()].flat().filter((tie) => tie.strong) : [];
    const heaviest = Math.log(
      Math.max(50, this.strands[0]?.count ?? 0, ...summary.map(({ count }) => count)),
    );
    /** @param {Strand} strand @param {string} role */
    const line = ({ from, to, status, count }, role) => ({
      data: { source: from, target: to, width: 1 + 2.5 * (Math.log(count) / heaviest) ** 2 },
      classes: [status, role, "away"],
    });
    this.graph.elements().remove();
    this.paint();
    this.graph.add([
      ...map.nodes.map((node) => {
        const { x = 0, y = 0, width = 0, height = 0 } = boxes.get(node.id) ?? {};
        const { id, parent, label } = node;
        return {
          data: { id, parent: parent ?? undefined, label, caption: caption(node).join("\n"), width },
          position: { x: x + width / 2, y: y + height / 2, .../** @type {{}} */ (saved[id]) },
          classes: toneOf(node),
        };
      }),
      ...this.strands.map((strand) => line(strand, "own")),
      ...summary.map((tie) => line(tie, "summary")),
    ]);
    // Dragging the inside of a group moves the view: there may be nothing else in sight.
    this.graph.nodes(":parent").panify();
  }

  /** Whether only the main ties are drawn at rest. */
  isBusy() {
    return this.strands.length > FEW;
  }

  /**
   * @param {string | null} id the node whose own lines stand out
   * @param {boolean} everyLine
   * @param {boolean} dims whether the rest steps back
   */
  highlight(id, everyLine, dims) {
    const node = this.graph.getElementById(id ?? "");
    const own = node.connectedEdges(".own");
    this.graph.batch(() => {
      this.graph.elements().removeClass("chosen aside sent received away");
      this.graph
        .edges(this.isBusy() && !everyLine ? ".own" : ".summary")
        .difference(own)
        .addClass("away");
      node.addClass("chosen");
      own.filter((edge) => edge.source().same(node)).addClass("sent");
      own.filter((edge) => edge.target().same(node)).addClass("received");
      if (dims && node.nonempty() && !node.isParent()) {
        const near = own.union(own.connectedNodes()).union(node);
        this.graph.elements("edge, :childless").difference(near).addClass("aside");
      }
    });
    this.bend();
  }

  bend() {
    /** @param {cytoscape.NodeCollection} nodes */
    const obstacles = (nodes) => nodes.map(rectangleOf).sort((left, right) => left.x1 - right.x1);
    const leaves = obstacles(this.graph.nodes(":childless"));
    // A group's size is not known inside a batch.
    const lines = this.graph.elements().not(".away").edges();
    const bends = lines.map((edge) =>
      route(edge, edge.hasClass("summary") ? obstacles(edge.source().siblings()) : leaves),
    );
    this.graph.batch(() => {
      for (const [at, bend] of bends.entries()) lines[at].data(bend);
    });
  }

  /** @param {string | null} [id] the node to fill the view with, or else all */
  fit(id) {
    [this.fitted, this.fittedWidth] = [id, this.container.clientWidth];
    const node = this.graph.getElementById(id ?? "");
    const wanted = node.empty() ? this.graph.nodes() : node;
    this.graph.resize().fit(wanted, MARGIN);
    if (this.graph.zoom() > NATURAL_ZOOM) this.graph.zoom(NATURAL_ZOOM).center(wanted);
  }

  /**
   * Fits as far as the labels stay readable, and else starts at the first node.
   * @param {string | null} [id]
   */
  open(id) {
    this.fit(id);
    if (this.graph.zoom() >= READABLE_ZOOM) return;
    const inside = this.graph.getElementById(id ?? "").descendants(":childless");
    const first = (inside.empty() ? this.graph.nodes(":childless") : inside).first();
    this.graph.zoom(READABLE_ZOOM).center(first);
    const { x1, x2, y1, y2 } = this.graph.nodes().renderedBoundingBox();
    this.graph.panBy({ x: slack(x1, x2, this.graph.width()), y: slack(y1, y2, this.graph.height()) });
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
