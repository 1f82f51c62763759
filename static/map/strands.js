// Which lines a map shows. A busy map at rest shows only the main ties between siblings; all of a node's own
// lines show once it is selected.

/** Up to here every line of a map is drawn, and a third as many within one group. */
export const FEW = 36;

/**
 * @param {MapEdge[]} edges
 * @returns {Strand[]} the heaviest first
 */
export function strands(edges) {
  const alike = Map.groupBy(edges, ({ from, to, status }) => JSON.stringify([from, to, status]));
  const all = [...alike.values()].map((edges) => {
    const [{ from, to, status }] = edges;
    return { from, to, status, edges, count: sum(edges, (edge) => edge.count), strong: true };
  });
  return all.sort((left, right) => right.count - left.count);
}

/**
 * Each edge moved out to the two siblings that hold its ends.
 * @param {MapData} map
 * @returns {Map<string | null, Strand[]>} by the siblings' parent
 */
export function betweenSiblings({ nodes, edges }) {
  /** Each node, after those around it. @type {Map<string | null, string[]>} */
  const chains = new Map();
  for (const { id, parent } of nodes) chains.set(id, [...(chains.get(parent) ?? []), id]);
  const lifted = edges.flatMap((edge) => {
    const [start = [], end = []] = [chains.get(edge.from), chains.get(edge.to)];
    const depth = start.findIndex((id, at) => id !== end[at]);
    return end[depth] ? [{ ...edge, from: start[depth], to: end[depth] }] : [];
  });
  const groups = Map.groupBy(strands(lifted), ({ from }) => chains.get(from)?.at(-2) ?? null);
  for (const group of groups.values()) if (group.length > FEW / 3) thin(group);
  return groups;
}

/**
 * Keeps the heaviest lines, and each node's most telling one. No node with an edge looks as if it had none.
 * @param {Strand[]} group
 */
function thin(group) {
  const received = Map.groupBy(group, ({ to }) => to);
  // That a node uses what everything uses says little about it.
  const weighed = group.map((strand) => {
    const popularity = sum(received.get(strand.to) ?? [], ({ count }) => count);
    return { strand, worth: strand.count / Math.sqrt(popularity) };
  });
  const [senders, touched] = [new Set(), new Set()];
  for (const { strand } of weighed.sort((left, right) => right.worth - left.worth)) {
    strand.strong = !senders.has(strand.from) || !touched.has(strand.to);
    senders.add(strand.from);
    touched.add(strand.from).add(strand.to);
  }
  for (const strand of group.slice(0, touched.size / 3)) strand.strong = true;
}

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number} measure
 */
export const sum = (items, measure) => items.reduce((total, item) => total + measure(item), 0);
