// Places nodes in columns inside their parents: what uses on the left, what is used on the right.

import { sum } from "./strands.js";

export const NODE_HEIGHT = 40;
export const PADDING = 14;
export const HEADING = 24;
const COLUMN_GAP = 64;
const ROW_GAP = 20;
/** The shape, width over height, that a group aims for. */
const ASPECT = 1.5;

/** @typedef {{ width: number, height: number, x: number, y: number, inside: Box[] }} Box */
/** @typedef {{ from: Box, to: Box, count: number, strong: boolean }} Pull */

/**
 * @param {MapNode[]} nodes
 * @param {Map<string | null, Strand[]>} ties between siblings, by their parent
 * @param {(node: MapNode) => number} widthOf
 * @returns {Map<string | null, Box>}
 */
export function arrange(nodes, ties, widthOf) {
  /** @param {number} width @returns {Box} */
  const newBox = (width) => ({ width, height: NODE_HEIGHT, x: 0, y: 0, inside: [] });
  const root = newBox(0);
  /** @type {Map<string | null, Box>} */
  const boxes = new Map([[null, root]]);
  /** @param {string | null} id */
  const boxOf = (id) => boxes.get(id) ?? root;
  for (const node of nodes) {
    boxes.set(node.id, newBox(widthOf(node)));
    boxOf(node.parent).inside.push(boxOf(node.id));
  }

  for (const [id, group] of [...boxes].reverse()) {
    const pulls = (ties.get(id) ?? []).map((tie) => ({ ...tie, from: boxOf(tie.from), to: boxOf(tie.to) }));
    if (group.inside.length) pack(group, pulls);
  }
  for (const group of boxes.values()) {
    for (const box of group.inside) {
      box.x += group.x;
      box.y += group.y;
    }
  }
  return boxes;
}

/**
 * Sizes a group, and places its boxes in it.
 * @param {Box} group
 * @param {Pull[]} pulls
 */
function pack(group, pulls) {
  const linked = new Set(pulls.flatMap(({ from, to }) => [from, to]));
  const order = usersFirst(
    group.inside.filter((box) => linked.has(box)),
    pulls,
  );
  const loose = group.inside.filter((box) => !linked.has(box));
  const layers = [...layered(order, pulls), loose];
  const area = sum(group.inside, (box) => (box.width + COLUMN_GAP) * (box.height + ROW_GAP));
  const tallest = Math.max(...group.inside.map((box) => box.height + ROW_GAP));

  // Each layer in columns of its own reads best, unless that makes the group much harder to fit.
  const candidates = [0.8, 1, 1.25, 1.6].flatMap((stretch) => {
    const limit = Math.max(tallest, 4 * (NODE_HEIGHT + ROW_GAP), stretch * Math.sqrt(area / ASPECT));
    return [
      { columns: layers.flatMap((layer) => wrap(layer, limit)), handicap: 1 },
      { columns: wrap(layers.flat(), limit), handicap: 1.35 },
    ];
  });
  /** @param {(typeof candidates)[number]} candidate */
  const cost = ({ columns, handicap }) =>
    handicap * Math.max(900, sum(columns, columnWidth), ASPECT * Math.max(...columns.map(columnHeight)));
  const { columns } = candidates.reduce((best, next) => (cost(next) < cost(best) ? next : best));

  const height = Math.max(...columns.map(columnHeight));
  for (let sweep = 0; sweep < 4; sweep++) {
    let x = PADDING;
    for (const column of columns) {
      if (sweep > 0) {
        const wishes = new Map(column.map((box) => [box, levelOfNeighbours(box, pulls)]));
        column.sort((upper, lower) => (wishes.get(upper) ?? 0) - (wishes.get(lower) ?? 0));
      }
      const width = columnWidth(column);
      const leaves = column.filter((box) => !box.inside.length);
      const widest = Math.max(...leaves.map((box) => box.width));
      for (const leaf of leaves) leaf.width = widest;
      let y = HEADING + PADDING + (height - columnHeight(column)) / 2;
      for (const box of column) {
        Object.assign(box, { x: x + (width - COLUMN_GAP - box.width) / 2, y });
        y += box.height + ROW_GAP;
      }
      x += width;
    }
  }
  group.width = Math.max(group.width, sum(columns, columnWidth) - COLUMN_GAP + 2 * PADDING);
  group.height = height - ROW_GAP + HEADING + 2 * PADDING;
}

/**
 * An order in which little points backwards, also where there are cycles.
 * @param {Box[]} boxes
 * @param {Pull[]} pulls
 */
function usersFirst(boxes, pulls) {
  const left = new Map(boxes.map((box) => [box, { sent: 0, received: 0 }]));
  /** @param {Pull} pull @param {number} sign */
  const weigh = ({ from, to, count }, sign) => {
    const [sender, receiver] = [left.get(from), left.get(to)];
    if (!sender || !receiver) return;
    sender.sent += sign * count;
    receiver.received += sign * count;
  };
  for (const pull of pulls) weigh(pull, 1);
  const order = [];
  while (left.size) {
    const shares = [...left].map(([box, { sent, received }]) => ({ box, share: received / (sent + 0.5) }));
    const { box } = shares.reduce((best, next) => (next.share < best.share ? next : best));
    for (const pull of pulls) if (pull.from === box || pull.to === box) weigh(pull, -1);
    left.delete(box);
    order.push(box);
  }
  return order;
}

/**
 * Each box one layer after the last that uses it.
 * @param {Box[]} order
 * @param {Pull[]} pulls
 */
function layered(order, pulls) {
  /** @type {Map<Box, number>} */
  const depths = new Map();
  /** @type {Box[][]} */
  const layers = [];
  for (const box of order) {
    const users = pulls.filter((pull) => pull.strong && pull.to === box);
    const depth = 1 + Math.max(-1, ...users.map((pull) => depths.get(pull.from) ?? -1));
    depths.set(box, depth);
    layers[depth] = [...(layers[depth] ?? []), box];
  }
  return layers;
}

/**
 * @param {Box[]} boxes
 * @param {number} limit
 */
function wrap(boxes, limit) {
  /** @type {Box[][]} */
  const columns = [];
  for (const box of boxes) {
    const last = columns.at(-1);
    // Lines to a small node above a wide group would have to cross the group.
    const isAlike = !last?.[0].inside.length === !box.inside.length;
    if (last && isAlike && columnHeight([...last, box]) <= limit) last.push(box);
    else columns.push([box]);
  }
  return columns;
}

/**
 * @param {Box} box
 * @param {Pull[]} pulls
 */
function levelOfNeighbours(box, pulls) {
  const own = pulls.filter(({ from, to, strong }) => strong && (from === box || to === box));
  const neighbours = own.length ? own.map(({ from, to }) => (from === box ? to : from)) : [box];
  return sum(neighbours, ({ y, height }) => y + height / 2) / neighbours.length;
}

/** @param {Box[]} column */
const columnWidth = (column) => Math.max(...column.map((box) => box.width)) + COLUMN_GAP;
/** @param {Box[]} column */
const columnHeight = (column) => sum(column, (box) => box.height + ROW_GAP);
