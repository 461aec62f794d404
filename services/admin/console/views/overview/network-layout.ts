export const BOX = { width: 176, height: 58 };
const MARGIN = 16;
/** Between the lines of two maps that join the same databases. */
const LANE = 28;
const GAP = 6;

interface Point {
  x: number;
  y: number;
}

type Link = { name: string; source: string; target: string };

/** The databases that maps join, a list for each separate network. Neighbours follow each other. */
export function networksOf(maps: Link[]): string[][] {
  const seen = new Set<string>();
  const visit = (node: string): string[] => {
    if (seen.has(node)) return [];
    seen.add(node);
    const onward = maps.filter(({ source }) => source === node).map(({ target }) => target);
    const back = maps.filter(({ target }) => target === node).map(({ source }) => source);
    return [node, ...[...onward, ...back].flatMap(visit)];
  };
  return maps.map(({ source }) => visit(source)).filter((nodes) => nodes.length > 1);
}

/** The databases stand on an ellipse, so that no straight line between two passes through a third. */
export function layOut(nodes: string[], maps: Link[]) {
  const { length } = nodes;
  const [across, down] = [Math.max(300, 100 * length), Math.max(110, 50 * length)];
  const start = Math.PI + (length === 4 ? Math.PI / 4 : 0);
  const around = nodes.map((_, i) => start + (2 * Math.PI * i) / length);
  const centres = new Map(
    nodes.map((node, i) => [node, { x: across * Math.cos(around[i]!), y: down * Math.sin(around[i]!) }]),
  );
  const drawn = maps.filter(({ source, target }) => source !== target && centres.has(source));
  const arrows = drawn.map((map) => {
    const between = (from: string, to: string) =>
      drawn.filter(({ source, target }) => source === from && target === to);
    const [along, against] = [between(map.source, map.target), between(map.target, map.source)];
    const lane = (along.length + against.length - 1) / 2 - along.indexOf(map);
    // The two diagonals of a mesh cross halfway.
    const labelAt = length > 3 && against.length > 0 ? 0.72 : against.length > 0 ? 0.66 : 0.5;
    return { map, ...arrowOf(centres.get(map.source)!, centres.get(map.target)!, lane * LANE, labelAt) };
  });
  const extent = (axis: keyof Point, size: number) => {
    const places = [...centres.values()].map((centre) => centre[axis]);
    return [
      Math.min(...places) - size / 2 - MARGIN,
      Math.max(...places) - Math.min(...places) + size + 2 * MARGIN,
    ] as const;
  };
  const [[left, width], [top, height]] = [extent('x', BOX.width), extent('y', BOX.height)];
  return { centres, arrows, width, viewBox: `${left} ${top} ${width} ${height}` };
}

/** From the edge of one box to that of the other, `shift` to the side of the line between their centres. */
function arrowOf(from: Point, to: Point, shift: number, labelAt: number) {
  const distance = Math.hypot(to.x - from.x, to.y - from.y);
  const way = { x: (to.x - from.x) / distance, y: (to.y - from.y) / distance };
  const side = { x: way.y * shift, y: -way.x * shift };
  const inside = (sign: number) =>
    GAP +
    Math.min(
      (BOX.width / 2 - sign * Math.sign(way.x) * side.x) / Math.abs(way.x),
      (BOX.height / 2 - sign * Math.sign(way.y) * side.y) / Math.abs(way.y),
    );
  const at = (run: number) => ({ x: from.x + side.x + way.x * run, y: from.y + side.y + way.y * run });
  const [begin, end] = [inside(1), distance - inside(-1)];
  const degrees = (Math.atan2(way.y, way.x) * 180) / Math.PI;
  return { tail: at(begin), head: at(end), label: at(begin + (end - begin) * labelAt), degrees };
}
