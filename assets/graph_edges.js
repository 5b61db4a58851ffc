// Draws edges with the geometry of causalsim/plots/shapes.py. vis-network has no hollow marks and few curves.

// Edges of this colour are drawn in the theme's text colour.
const TEXT_COLOUR = "#17202b";
// In a panel with more edges, lines drawn over the nodes would hide the names.
const MAX_OVERLAID_EDGES = 150;

const interpolate = (a, b, t) => ({ x: a.x + (b.x - a.x) * t, y: a.y + (b.y - a.y) * t });
const getDistance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

/** Return the point `along` and `across` the vector from `a` to `b`, in units of its length. */
function offsetPoint(a, b, along, across) {
  const [x, y] = [b.x - a.x, b.y - a.y];
  return { x: a.x + x * along - y * across, y: a.y + y * along + x * across };
}

const getControlPoint = ({ from, to }, [along, across]) => offsetPoint(from, to, 0.5 + along, across);
const evaluateBlossom = ([start, control, end], u, v) => interpolate(interpolate(start, control, u), interpolate(control, end, u), v);
const splitCurve = (curve, s, t) => [evaluateBlossom(curve, s, s), evaluateBlossom(curve, s, t), evaluateBlossom(curve, t, t)];

/** Return by bisection the parameter at which `curve` leaves `node`, which is at the parameter `inside` (0 or 1). */
function findOutlineParameter(curve, node, padding, inside) {
  let outside = 1 - inside;
  const norm = node.options.shape === "box" ? Math.max : Math.hypot;
  for (let step = 0; step < 11; step++) {
    const t = (inside + outside) / 2;
    const { x, y } = evaluateBlossom(curve, t, t);
    const radius = norm(Math.abs(x - node.x) / (node.shape.width / 2 + padding), Math.abs(y - node.y) / (node.shape.height / 2 + padding));
    if (radius < 1) inside = t;
    else outside = t;
  }
  return outside;
}

/** Return the `lines` and `marks` of an edge along the visible curve, each with an SVG `path` and its paint. */
function buildEdgeShapes([start, control, end], { kind, width, dashes, weak_marks: weakMarks }) {
  const maxLength = getDistance(start, end) * (kind[0] === "-" || kind[2] === "-" ? 0.6 : 0.33);
  const formatPoints = (...points) => points.map(({ x, y }) => `${x} ${y}`).join(" ");
  const marks = [];
  const ends = [start, end].map((tip, index) => {
    const [mark, isWeak] = [kind[2 * index], weakMarks[index]];
    if (mark === "-") return tip;
    const length = Math.min(maxLength, mark === "o" ? 11 : 11 + width);
    const base = interpolate(tip, control, length / (getDistance(tip, control) || 1));
    if (mark === "o") {
      const [near, far, arc] = [interpolate(tip, base, 0.05), interpolate(tip, base, 0.95), `A${0.45 * length} ${0.45 * length} 0 0 0`];
      marks.push({ path: `M${formatPoints(near)}${arc} ${formatPoints(far)}${arc} ${formatPoints(near)}`, width: isWeak ? 0.8 : 2, fill: "background" });
    } else {
      const corners = [1, -1].map((side) => offsetPoint(tip, base, 1, side * Math.max(0.38, width / length)));
      marks.push({ path: `M${formatPoints(tip, ...corners)}Z`, width: isWeak ? 0.8 : 0, fill: isWeak ? "background" : "colour" });
    }
    return interpolate(tip, base, 0.9);
  });
  const [first, last] = weakMarks.map((isWeak) => isWeak * Math.min(0.4, 20 / (getDistance(...ends) || 1)));
  const lines = [[first, 1 - last, width, dashes], [0, first, 1.2, [2, 3]], [1 - last, 1, 1.2, [2, 3]]]
    .filter(([s, t]) => s < t)
    .map(([s, t, width, dashes]) => {
      const [from, ...rest] = splitCurve([ends[0], control, ends[1]], s, t);
      return { path: `M${formatPoints(from)}Q${formatPoints(...rest)}`, width, dashes };
    });
  return { lines, marks };
}

/** Paint `shapes` from `buildEdgeShapes`. A shape's `fill` is a key of `paint`. */
function paintShapes(context, shapes, paint) {
  Object.assign(context, { strokeStyle: paint.colour, globalAlpha: paint.opacity, lineCap: "butt" });
  for (const shape of shapes) {
    shape.path2D ??= new Path2D(shape.path);
    if (shape.fill) {
      context.fillStyle = paint[shape.fill];
      context.fill(shape.path2D);
    }
    if (!shape.width) continue;
    context.lineWidth = shape.width;
    context.setLineDash(shape.dashes || []);
    context.stroke(shape.path2D);
  }
}

/** Make vis-network hit-test `edges` along their routes, and leave their drawing to `drawEdges`. */
function overrideEdges({ body }, edges) {
  for (const { id, bend } of edges) {
    const edge = body.edges[id];
    edge.edgeType._getViaCoordinates = () => getControlPoint(edge, bend);
    edge.draw = edge.drawArrows = () => {};
  }
}

/** Return the lines and marks of vis-network's `edge`, which are cached until its nodes or its `data` change. */
function getEdgeShapes(context, edge, data, selected) {
  const { from, to } = edge;
  for (const node of [from, to]) node.resize(context);
  const width = data.width + 1.5 * Boolean(edge.hover || edge.selected);
  const key = [width, ...[from, to].flatMap(({ x, y, shape, options }) => [x, y, shape.width, options.shape])].join();
  if (edge.cache?.data !== data || edge.cache.key !== key) {
    const curve = [from, getControlPoint(edge, data.bend), to];
    const [s, t] = [from, to].map((node, end) => findOutlineParameter(curve, node, selected.includes(node.id) ? 5 : 1, end));
    edge.cache = { data, key, ...(s < t ? buildEdgeShapes(splitCurve(curve, s, t), { ...data, width }) : { lines: [], marks: [] }) };
  }
  return edge.cache;
}

/** Draw a panel's lines below its nodes, or if `isAboveNodes` its marks and, translucent, the lines that cross a node. */
function drawEdges(context, { root, network: { body }, data: { edges, selected } }, isAboveNodes) {
  const style = getComputedStyle(root);
  const [background, textColour] = [style.getPropertyValue("--st-background-color"), style.color];
  const paintEdge = (data, part, opacity = 1) => {
    if (!body.edges[data.id]?.connected) return;
    const paint = { colour: data.color === TEXT_COLOUR ? textColour : data.color, background, opacity: opacity * data.opacity };
    paintShapes(context, getEdgeShapes(context, body.edges[data.id], data, selected)[part], paint);
  };
  context.save();
  if (isAboveNodes && edges.length <= MAX_OVERLAID_EDGES) for (const data of edges) if (data.crosses_node) paintEdge(data, "lines", 0.55);
  for (const data of edges) paintEdge(data, isAboveNodes ? "marks" : "lines");
  context.restore();
}

/** Return the SVG markup of a legend entry's edge, `length` pixels long. */
function formatLegendEdge(style, length) {
  const colour = style.colour === TEXT_COLOUR ? "currentColor" : style.colour;
  const { lines, marks } = buildEdgeShapes([0, length / 2, length].map((x) => ({ x, y: 8 })), style);
  const formatShape = ({ path, width, dashes, fill }) =>
    `<path d="${path}" stroke="${colour}" stroke-width="${width}" stroke-dasharray="${dashes ?? ""}" fill="${fill === "colour" ? colour : "none"}" opacity="${style.opacity}"/>`;
  return [...lines, ...marks].map(formatShape).join("");
}
