// Draws the map whose JSON is at a `data-map` address; see templates/map.html.
//
// The address's query is the whole state. With `data-explore` it is the page's query too, and nodes offer hops.
// A form marked `data-map-filters` changes it, and one marked `data-map-save` sends it with the positions.

import { Drawing } from "./map/drawing.js";
import { download } from "./map/export.js";
import { button, details, element, overview } from "./map/panel.js";

/** @type {Record<string, number[]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ZOOM_STEP = 1.3;

class Explorer {
  /** @type {MapData} */
  map = { nodes: [], edges: [], total_nodes: 0, cursor: null, open: [], selected: null, notes: [] };
  /** @type {string | null} */
  selected = null;
  requests = 0;

  /** @param {HTMLElement} root */
  constructor(root) {
    root.hidden = false;
    this.root = root;
    this.url = new URL(root.dataset.map ?? "", location.href);
    this.explores = "explore" in root.dataset;
    this.drawing = new Drawing(this.part("canvas"));
    this.allEdges = /** @type {HTMLInputElement} */ (this.part("all-edges"));
    this.listen();
    this.load(JSON.parse(root.dataset.positions || "{}"));
  }

  /** @param {string} name */
  part(name) {
    return /** @type {HTMLElement} */ (this.root.querySelector(`.map-${name}`));
  }

  listen() {
    const { drawing } = this;
    drawing.graph.on("tap", ({ target }) => {
      this.select(target === drawing.graph ? null : target.id());
      // A review's map is a way into its diff. A box around other nodes is only selected.
      if (!this.explores && this.node() && target.isChildless()) this.activate();
    });
    drawing.graph.on("dbltap", "node", () => this.activate());
    this.allEdges.addEventListener("change", () => this.select(this.selected));
    this.part("canvas").addEventListener("keydown", (event) => {
      if (!event.ctrlKey && !event.metaKey && !event.altKey && this.press(event.key)) event.preventDefault();
    });
    this.root.addEventListener("click", ({ target }) => {
      const { key, format } = target instanceof HTMLElement ? target.dataset : {};
      if (key) this.press(key);
      if (format) download(format, this.map, drawing);
    });

    const filters = document.querySelector("form[data-map-filters]");
    if (filters instanceof HTMLFormElement) {
      filters.addEventListener("change", ({ target }) => {
        if (!(target instanceof Element) || target.matches("[type=search]")) return;
        filters.requestSubmit();
      });
      filters.addEventListener("formdata", ({ formData }) => {
        for (const id of this.map.open) formData.append("open", id);
      });
    }
    const save = document.querySelector("form[data-map-save]");
    if (save instanceof HTMLFormElement) {
      save.addEventListener("formdata", ({ formData }) => {
        formData.set("query", this.url.searchParams.toString());
        formData.set("positions", JSON.stringify(drawing.positions()));
      });
    }
    if (this.explores) addEventListener("popstate", () => location.reload());
  }

  /**
   * @param {Positions} positions
   * @param {string | null} [wanted] the node to select afterwards
   */
  async load(positions, wanted) {
    const request = ++this.requests;
    this.root.ariaBusy = "true";
    try {
      const response = await fetch(this.url);
      const body = await response.json();
      if (request !== this.requests) return;
      if (!response.ok) throw new Error(body.error.message);
      this.map = body;
      this.drawing.draw(body, positions);
      this.select(wanted ?? this.map.selected);
      const group = this.map.open.includes(this.selected ?? "") ? this.selected : this.node()?.parent;
      this.drawing.open(group);
      this.summarise();
    } catch (error) {
      const cause = error instanceof Error ? error.message : "";
      this.part("status").replaceChildren(element("span", "danger", `The map did not load. ${cause}`));
    }
    this.root.ariaBusy = "false";
  }

  summarise() {
    const { nodes, total_nodes, cursor, notes } = this.map;
    const { strands } = this.drawing;
    const shown = nodes.filter((node) => node.kind !== "more").length;
    const words = [`${shown} of ${total_nodes.toLocaleString("en")} nodes.`, ...notes];
    if (this.drawing.isBusy()) {
      words.push(
        `Only the main ones of ${strands.length} lines are drawn. Select a node to see all of its own.`,
      );
    }
    this.allEdges.parentElement?.toggleAttribute("hidden", !this.drawing.isBusy());
    const status = this.part("status");
    status.replaceChildren(`${words.join(" ")} `);
    if (this.url.searchParams.has("cursor")) {
      status.append(button(["First page", () => this.go({ cursor: [] })], "quiet"));
    }
    if (cursor) status.append(button(["Next page", () => this.go({ cursor: [cursor] })], "quiet"));
    for (const entry of this.root.querySelectorAll(".map-legend .swatch")) {
      entry.toggleAttribute("hidden", !this.drawing.tones.has(entry.classList[1]));
    }
  }

  /** @param {Record<string, string[]>} changes */
  change(changes) {
    for (const [name, values] of Object.entries({ select: [], layout: [], ...changes })) {
      this.url.searchParams.delete(name);
      for (const value of values) this.url.searchParams.append(name, value);
    }
  }

  /**
   * @param {Record<string, string[]>} changes to the query
   * @param {string | null} [wanted]
   */
  go(changes, wanted) {
    this.change(changes);
    if (this.explores) history.pushState(null, "", this.url.search);
    this.load({}, wanted);
  }

  /**
   * For changes that the rest of the page shows too.
   * @param {Record<string, string[]>} changes
   */
  leave(changes) {
    this.change({ open: [], cursor: [], focus: [], hops: [], ...changes });
    location.assign(this.url.search);
  }

  node() {
    return this.map.nodes.find((node) => node.id === this.selected);
  }

  /** @param {string | null} id */
  select(id) {
    this.selected = id;
    const [node, panel] = [this.node(), this.part("panel")];
    const hadFocus = panel.contains(document.activeElement);
    /** @param {string} next */
    const choose = (next) => {
      this.select(next);
      this.drawing.bringIntoView(next);
    };
    this.drawing.highlight(id, this.allEdges.checked, id !== this.url.searchParams.get("focus"));
    const { map, drawing } = this;
    panel.replaceChildren(
      ...(node ? details(map, node, drawing.strands, this.actions(node), choose) : overview(map, choose)),
    );
    panel.scrollTop = 0;
    if (hadFocus) panel.focus({ preventScroll: true });
    this.part("spoken").textContent = node ? `${node.label}, ${node.kind}, ${node.detail}` : "";
  }

  /**
   * @param {MapNode} node
   * @returns {import("./map/panel.js").Action | undefined}
   */
  toggle({ id, kind, children, parent }) {
    const { open } = this.map;
    if (kind === "more") return ["Show these", () => this.go({ open: [...open, id] }, parent)];
    if (!children || kind === "repository") return undefined;
    if (!open.includes(id)) return ["Expand", () => this.go({ open: [...open, id] }, id)];
    return ["Collapse", () => this.go({ open: open.filter((other) => other !== id) }, id)];
  }

  /** @param {MapNode} node */
  actions(node) {
    const actions = [this.toggle(node)].filter((action) => action !== undefined);
    if (!this.explores || !node.path) return actions;
    const directory = [node.path];
    if (node.kind === "directory") actions.push(["Only this", () => this.leave({ directory })]);
    actions.push(["One hop", () => this.leave({ focus: [node.id], hops: ["1"], directory: [] })]);
    actions.push(["Two hops", () => this.leave({ focus: [node.id], hops: ["2"], directory: [] })]);
    return actions;
  }

  activate() {
    const node = this.node();
    const toggle = node && this.toggle(node);
    if (toggle) toggle[1]();
    else if (node?.link) location.assign(node.link);
  }

  /**
   * @param {string} key
   * @returns {boolean} whether it means something here
   */
  press(key) {
    if (key in ARROWS) {
      this.select(this.drawing.neighbour(this.selected, ARROWS[key]));
      if (this.selected) this.drawing.bringIntoView(this.selected);
    } else if (key === "Enter") this.activate();
    else if (key === "Backspace") this.select(this.node()?.parent ?? null);
    else if (key === "Escape") this.select(null);
    else if (key === "+" || key === "=") this.drawing.zoom(ZOOM_STEP);
    else if (key === "-") this.drawing.zoom(1 / ZOOM_STEP);
    else if (key === "0") this.drawing.fit();
    else return false;
    return true;
  }
}

for (const root of document.querySelectorAll("[data-map]")) {
  if (root instanceof HTMLElement) new Explorer(root);
}
