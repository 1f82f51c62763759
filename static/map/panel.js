// Beside the canvas: the selected node in words, or the list of all nodes.

import { toneOf } from "./look.js";

/** @typedef {[label: string, act: () => void]} Action */

/**
 * @template {keyof HTMLElementTagNameMap} Name
 * @param {Name} name
 * @param {string} className
 * @param {(Node | string)[]} content
 */
export function element(name, className, ...content) {
  const made = Object.assign(document.createElement(name), { className });
  made.append(...content);
  return made;
}

/**
 * @param {Action} action
 * @param {string} [className]
 */
export function button([label, act], className = "") {
  return Object.assign(element("button", className, label), { type: "button", onclick: act });
}

/**
 * @param {MapNode} node
 * @param {string} remark
 * @param {(id: string) => void} select
 */
function row(node, remark, select) {
  const choose = button([node.label, () => select(node.id)], `quiet swatch ${toneOf(node)}`);
  return element("li", "", choose, element("span", "muted small", remark));
}

/**
 * @param {MapData} map
 * @param {(id: string) => void} select
 */
export function overview(map, select) {
  const list = element("ul", "", ...map.nodes.map((node) => row(node, node.detail, select)));
  return [element("h2", "", "On the map"), list];
}

/**
 * @param {MapData} map
 * @param {MapNode} node
 * @param {Strand[]} strands
 * @param {Action[]} actions
 * @param {(id: string) => void} select
 */
export function details(map, node, strands, actions, select) {
  const nodes = new Map(map.nodes.map((each) => [each.id, each]));
  const place = node.path && node.line ? `${node.path}:${node.line}` : node.path;
  const facts = [node.kind, node.change?.replace("_", " "), node.severity];
  const controls = element("div", "actions", ...actions.map((action) => button(action)));
  if (node.link) {
    controls.prepend(Object.assign(element("a", "button primary", "Open"), { href: node.link }));
  }

  /** @param {string} title @param {"from" | "to"} near @param {"from" | "to"} far */
  const section = (title, near, far) => {
    const rows = strands.flatMap((strand) => {
      const other = strand[near] === node.id && nodes.get(strand[far]);
      const counts = strand.edges
        .map(({ kind, count }) => `${kind} ${count.toLocaleString("en")}`)
        .join(", ");
      return other ? [row(other, strand.status === "inferred" ? `inferred: ${counts}` : counts, select)] : [];
    });
    return rows.length ? [element("h3", "", title), element("ul", "", ...rows)] : [];
  };
  const relations = [...section("Uses", "from", "to"), ...section("Used by", "to", "from")];
  const inside = map.nodes.filter((each) => each.parent === node.id);
  if (inside.length) {
    const rows = inside.map((each) => row(each, each.detail, select));
    relations.push(element("h3", "", "Inside"), element("ul", "", ...rows));
  }
  const none = "No edge was found on this map. That is incomplete context, not proof that there is none.";
  return [
    element("h2", "", node.name ?? node.label),
    element(
      "p",
      "muted small",
      [...facts, !place?.startsWith(node.detail) && node.detail].filter(Boolean).join(" · "),
    ),
    element("p", "path", place ?? ""),
    controls,
    ...(relations.length ? relations : [element("p", "muted small", none)]),
  ];
}
