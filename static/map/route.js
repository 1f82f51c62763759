// Bends a line through the gaps between nodes, so that it never seems to end at one that it only passes.

/** @typedef {{ x1: number, x2: number, y1: number, y2: number }} Rectangle */

import { HEADING, NODE_HEIGHT } from "./layout.js";

const CLEARANCE = 7;
/** How far a line runs straight out of a node or a gap before it turns. */
const LEAD = 22;

/**
 * @param {cytoscape.EdgeSingular} edge
 * @param {Rectangle[]} obstacles sorted from left to right
 */
export function route(edge, obstacles) {
  const [source, target] = [edge.source(), edge.target()].map(rectangleOf);
  const [from, to] = [facing(source, target), facing(target, source)];
  const [start, end] = [edge.source().position(), edge.target().position()];
  // Two lines between the same nodes must not hide each other.
  const shift = (from.x1 > to.x2 ? 8 : 0) - (edge.hasClass("inferred") ? 4 : 0);
  const points =
    from.x2 < to.x1
      ? across(from, to, obstacles, shift)
      : to.x2 < from.x1
        ? across(to, from, obstacles, shift).reverse()
        : around(from, to, shift);

  // The library takes a point as a share of the way, and a distance from it.
  const [dx, dy] = [end.x - start.x, end.y - start.y];
  const length = Math.hypot(dx, dy) || 1;
  const relative = points.map(([x, y]) => [x - start.x, y - start.y]);
  /** @type {(side: Rectangle, centre: cytoscape.Position, point: number[]) => string} */
  const port = ({ x1, x2 }, centre, [x, y]) =>
    `${Math.round((x > centre.x ? x2 : x1) - centre.x)}px ${Math.round(y - centre.y)}px`;
  return {
    exit: port(from, start, points[0]),
    entry: port(to, end, points[points.length - 1]),
    weights: relative.map(([x, y]) => (x * dx + y * dy) / length ** 2),
    distances: relative.map(([x, y]) => (y * dx - x * dy) / length),
  };
}

/**
 * @param {cytoscape.NodeSingular} node
 * @returns {Rectangle}
 */
export function rectangleOf(node) {
  const [{ x, y }, across, down] = [node.position(), node.outerWidth() / 2, node.outerHeight() / 2];
  return { x1: x - across, x2: x + across, y1: y - down - (node.isParent() ? HEADING : 0), y2: y + down };
}

/** @param {Rectangle} rectangle */
const middle = ({ y1, y2 }) => (y1 + y2) / 2;

/**
 * The part of a tall group that is level with the line's other end.
 * @param {Rectangle} own
 * @param {Rectangle} other
 */
function facing(own, other) {
  const lowest = own.y2 - NODE_HEIGHT / 2;
  const y = Math.min(lowest, Math.max(own.y1 + HEADING + NODE_HEIGHT / 2, middle(other)));
  return { ...own, y1: y, y2: y };
}

/**
 * @param {Rectangle} left
 * @param {Rectangle} right
 * @param {Rectangle[]} obstacles
 * @param {number} shift
 */
function across(left, right, obstacles, shift) {
  /** @type {{ x1: number, x2: number, members: Rectangle[] }[]} */
  const columns = [];
  for (const obstacle of obstacles.filter(({ x1, x2 }) => x1 > left.x2 && x2 < right.x1)) {
    const last = columns.at(-1);
    if (last && obstacle.x1 < last.x2 + 2 * LEAD) {
      last.x2 = Math.max(last.x2, obstacle.x2);
      last.members.push(obstacle);
    } else columns.push({ ...obstacle, members: [obstacle] });
  }

  let [x, y] = [left.x2, middle(left) + shift];
  const goal = middle(right) + shift;
  const points = [[x + LEAD, y]];
  for (const { x1, x2, members } of columns) {
    const wish = y + ((goal - y) * (x1 - x)) / (x1 - x + right.x1 - x2);
    const ways = [wish, ...members.flatMap(({ y1, y2 }) => [y1 - CLEARANCE - 3, y2 + CLEARANCE + 3])];
    const free = ways.filter((way) =>
      members.every(({ y1, y2 }) => way < y1 - CLEARANCE || way > y2 + CLEARANCE),
    );
    [x, y] = [x2, free.reduce((best, way) => (Math.abs(way - wish) < Math.abs(best - wish) ? way : best))];
    points.push([x1 - LEAD, y], [x1 + LEAD / 2, y], [x2 - LEAD / 2, y], [x2 + LEAD, y]);
  }
  return [...points, [right.x1 - LEAD, goal]];
}

/**
 * Within one column, a line bows out: downwards on the right, upwards on the left.
 * @param {Rectangle} from
 * @param {Rectangle} to
 * @param {number} shift
 */
function around(from, to, shift) {
  const drop = middle(to) - middle(from);
  const bow = Math.min(2 * LEAD, LEAD + Math.abs(drop) / 12) + shift;
  const x = drop > 0 ? Math.max(from.x2, to.x2) + bow : Math.min(from.x1, to.x1) - bow;
  return [from, to].map((rectangle) => [x, middle(rectangle)]);
}
