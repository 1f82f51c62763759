// Which lines a map shows at rest. All of a node's lines show once it is selected.

/** Up to here every line is drawn. */
const FEW = 36;

/**
 * @param {MapEdge[]} edges
 * @returns {Strand[]} the heaviest first
 */
export function strands(edges) {
  /** @type {Map<string, Strand>} */
  const byEnds = new Map();
  for (const edge of edges) {
    const { from, to, status } = edge;
    const key = JSON.stringify([from, to, status]);
    const strand = byEnds.get(key) ?? { from, to, status, count: 0, edges: [], strong: false };
    strand.count += edge.count;
    strand.edges.push(edge);
    byEnds.set(key, strand);
  }
  const all = [...byEnds.values()].sort((left, right) => right.count - left.count);

  // No node that has an edge may look as if it had none.
  const [senders, touched] = [new Set(), new Set()];
  for (const strand of all) {
    const isFirst = !touched.has(strand.to) || !senders.has(strand.from);
    strand.strong = all.length <= FEW || isFirst;
    senders.add(strand.from);
    touched.add(strand.from).add(strand.to);
  }
  return all;
}
