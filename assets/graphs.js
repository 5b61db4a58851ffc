// Linked graph panels on vis-network. The networks outlive Streamlit's reruns and are updated by id.

const GREY = "#7b8594";
const HALO = "rgba(240, 196, 25, 0.55)";
// Layouts leave room for Arial. Where it is missing, the page's font is no wider.
const FONT = "Arial, Helvetica, 'Source Sans', sans-serif";
const MAX_FIT_SCALE = 1.5;
// The extra margin in mode "edit", which leaves room for new nodes.
const EDIT_MARGIN = 16;
const TEXT_FIELDS = 'textarea, input:not([type="checkbox"], [type="radio"], [type="range"], [type="file"])';
const DOUBLE_CLICK = { milliseconds: 400, pixels: 5 };

const OPTIONS = {
  physics: false,
  autoResize: false,
  layout: { improvedLayout: false },
  interaction: { hover: true, dragNodes: false, zoomView: false, selectable: false, tooltipDelay: 250 },
  nodes: { borderWidth: 2, chosen: false, font: { face: FONT }, shapeProperties: { borderRadius: 3 } },
  edges: { smooth: { enabled: true, type: "continuous" } },
};

function createElement(tag, className, parent) {
  const child = Object.assign(document.createElement(tag), { className });
  parent.append(child);
  return child;
}

/** Make `dataSet` hold `items`, touching only those that differ. */
function syncDataSet(dataSet, previous, items) {
  const next = new Map(items.map((item) => [item.id, JSON.stringify(item)]));
  dataSet.remove([...previous.keys()].filter((id) => !next.has(id)));
  dataSet.update(items.filter((item) => previous.get(item.id) !== next.get(item.id)));
  return next;
}

class Panel {
  constructor(figure) {
    this.figure = figure;
    this.data = { edges: [], tags: [], labels: [], selected: [] };
    this.root = createElement("div", "panel", figure.grid);
    const heading = createElement("div", "heading", this.root);
    this.title = createElement("span", "title", heading);
    this.note = createElement("span", "note", heading);
    this.canvas = createElement("div", "canvas", this.root);
    this.canvas.setAttribute("role", "img");
    [this.nodes, this.edges] = [new vis.DataSet(), new vis.DataSet()];
    [this.serializedNodes, this.serializedEdges] = [new Map(), new Map()];
    this.network = new vis.Network(this.canvas, { nodes: this.nodes, edges: this.edges }, OPTIONS);
    this.network.on("beforeDrawing", (context) => this.drawBackground(context));
    this.network.on("beforeDrawing", (context) => drawEdges(context, this, false));
    this.network.on("afterDrawing", (context) => drawEdges(context, this, true));
    this.network.on("afterDrawing", (context) => this.drawLabels(context));
    this.network.on("afterDrawing", (context) => this.drawTags(context));
    this.network.on("click", ({ pointer, event }) => figure.isSecondClick(event.srcEvent) || figure.handleClick(this, pointer));
    this.network.on("hoverNode", ({ node }) => figure.setHovered(node));
    this.network.on("blurNode", () => figure.setHovered(null));
    // The event fires just before the view moves.
    this.network.on("dragging", ({ nodes }) => {
      if (!nodes.length || !this.movable) queueMicrotask(() => figure.setView(this.network.getViewPosition(), this.network.getScale()));
    });
    this.network.on("dragEnd", ({ nodes: [node] }) => {
      if (node !== undefined && this.movable) figure.sendAction({ kind: "move", node, ...this.network.getPosition(node) });
    });
    this.canvas.addEventListener("keydown", ({ key }) => ["Delete", "Backspace"].includes(key) && figure.sendAction({ kind: "delete" }));
    figure.resizeObserver.observe(this.canvas);
    this.canvas.addEventListener("mouseleave", () => figure.setHovered(null));
    this.canvas.addEventListener("wheel", (event) => figure.handleWheel(this, event), { capture: true, passive: false });
  }

  show(data, hidden) {
    // An unchanged edge keeps its object, and so its cached shapes.
    const previous = new Map(this.data.edges.map((edge) => [JSON.stringify(edge), edge]));
    this.data = { ...data, edges: data.edges.map((edge) => previous.get(JSON.stringify(edge)) ?? edge) };
    const movable = this.figure.data.mode === "edit" && this === this.figure.panels[0];
    if (movable !== this.movable) this.network.setOptions({ interaction: { dragNodes: movable } });
    this.movable = movable;
    this.title.textContent = data.title;
    this.note.textContent = data.note;
    this.canvas.ariaLabel = `${data.title}: ${data.nodes.length} nodes, ${data.edges.length} edges. ${data.note}`;
    const background = getComputedStyle(this.root).getPropertyValue("--st-background-color");
    const hiddenStyle = { color: { border: GREY, background }, shapeProperties: { borderDashes: [4, 3] } };
    const nodes = data.nodes.map((node) => (hidden.includes(node.id) ? { ...node, ...hiddenStyle, font: { ...node.font, color: GREY } } : node));
    // vis-network would redraw at once for each change of a data set, and as often again in the next frame.
    const { emitter } = this.network.body;
    emitter.emit("_blockRedraw");
    this.serializedNodes = syncDataSet(this.nodes, this.serializedNodes, nodes);
    // vis-network only hit-tests the edges, so it need not process a change of style.
    const edges = data.edges.map(({ id, from, to, title }) => ({ id, from, to, title }));
    this.serializedEdges = syncDataSet(this.edges, this.serializedEdges, edges);
    overrideEdges(this.network, data.edges);
    emitter.emit("_allowRedraw");
    emitter.emit("_requestRedraw");
  }

  drawBackground(context) {
    context.save();
    Object.assign(context, { font: `bold 14px ${FONT}`, textAlign: "left", textBaseline: "top", lineWidth: 1 });
    for (const { name, corners: [x0, y0, x1, y1], colour } of this.figure.data.boxes) {
      context.beginPath();
      context.roundRect(x0, y0, x1 - x0, y1 - y0, 8);
      [context.fillStyle, context.strokeStyle] = [`${colour}16`, `${colour}88`];
      context.fill();
      context.stroke();
      context.fillStyle = colour;
      context.fillText(name, x0 + 5, name.length > 2 ? y0 - 15 : y0 + 5);
    }
    context.fillStyle = HALO;
    for (const [x, y, shape] of this.locateNodes([[this.figure.hovered], ...this.data.tags])) {
      context.beginPath();
      context.ellipse(x, y, shape.width / 2 + 9, shape.height / 2 + 9, 0, 0, 2 * Math.PI);
      context.fill();
    }
    for (const [x, y, shape, name] of this.locateNodes(this.data.selected.map((name) => [name, name]))) {
      Object.assign(context, { strokeStyle: this.nodes.get(name).color.border, lineWidth: 2 });
      context.beginPath();
      context.ellipse(x, y, shape.width / 2 + 4.5, shape.height / 2 + 4.5, 0, 0, 2 * Math.PI);
      context.stroke();
    }
    context.restore();
  }

  drawLabels(context) {
    const style = getComputedStyle(this.root);
    context.save();
    Object.assign(context, { font: `12px ${FONT}`, textAlign: "center", textBaseline: "middle", lineWidth: 0.8 });
    for (const { text, corners: [x0, y0, x1, y1], colour } of this.data.labels) {
      context.beginPath();
      context.roundRect(x0, y0, x1 - x0, y1 - y0, 4);
      [context.fillStyle, context.strokeStyle] = [style.getPropertyValue("--st-background-color"), colour];
      context.fill();
      context.stroke();
      context.fillStyle = style.color;
      context.fillText(text, (x0 + x1) / 2, (y0 + y1) / 2 + 1);
    }
    context.restore();
  }

  drawTags(context) {
    const style = getComputedStyle(this.root);
    context.save();
    Object.assign(context, { font: `bold 14px ${FONT}`, textAlign: "center", textBaseline: "middle", lineWidth: 4 });
    Object.assign(context, { fillStyle: style.color, strokeStyle: style.getPropertyValue("--st-background-color"), lineJoin: "round" });
    for (const [x, y, , tag, [dx, dy]] of this.locateNodes(this.data.tags)) {
      context.strokeText(tag, x + dx, y + dy);
      context.fillText(tag, x + dx, y + dy);
    }
    context.restore();
  }

  /** Return, for each [name, ...rest] whose node is in this panel: [x, y, shape, ...rest]. */
  locateNodes(entries) {
    return entries
      .filter(([name]) => this.nodes.get(name ?? "") && this.network.body.nodes[name])
      .map(([name, ...rest]) => [...["x", "y", "shape"].map((key) => this.network.body.nodes[name][key]), ...rest]);
  }

  destroy() {
    this.figure.resizeObserver.unobserve(this.canvas);
    this.network.destroy();
    this.root.remove();
  }
}

class Figure {
  constructor(parent) {
    this.root = createElement("div", "figure", parent);
    this.root.figure = this;
    this.grid = createElement("div", "panels", this.root);
    const footer = createElement("div", "footer", this.root);
    this.legend = createElement("div", "legend", footer);
    const zoom = createElement("div", "zoom", footer);
    for (const [text, label, factor] of [["+", "Zoom in", 1.4], ["−", "Zoom out", 1 / 1.4], ["Fit", "Fit to view", 0]]) {
      Object.assign(createElement("button", "", zoom), { textContent: text, ariaLabel: label, onclick: () => this.zoom(factor) });
    }
    this.downloads = createElement("div", "downloads", footer);
    // The system counts mouse clicks with the user's double-click interval. It does not count taps.
    for (const kind of ["pointerdown", "mousedown"]) this.grid.addEventListener(kind, ({ detail }) => (this.clickCount = detail), true);
    // Read before the press moves the focus.
    this.grid.addEventListener("pointerdown", () => (this.wasTyping = document.activeElement?.matches(TEXT_FIELDS)), true);
    this.panels = [];
    this.resizeObserver = new ResizeObserver(() => this.resize());
    this.hovered = null;
    this.moved = false;
    // Actions that the server has not yet acknowledged. All are sent each time, as quick ones would otherwise be lost.
    this.pending = [];
    this.sequence = 0;
    // Streamlit changes themes by rewriting a class on the app's root, with no rerun.
    this.themeObserver = new MutationObserver(() => this.draw());
    this.themeObserver.observe(document.querySelector(".stApp"), { attributeFilter: ["class"] });
  }

  update({ data, setStateValue }) {
    const layoutKey = JSON.stringify([data.frame, data.panels[0].nodes.map(({ id }) => id)]);
    if (layoutKey !== this.layoutKey) Object.assign(this, { layoutKey, moved: false });
    if (!this.data) this.downloads.append(...window.downloads.createButtons(data.formats, "graphs", (format) => this.sendAction({ kind: "save", format })));
    // Streamlit may show the same data again, and a file is saved once.
    for (const { sequence, url, name } of data.files) {
      if (this.pending.some((action) => action.sequence === sequence)) window.downloads.saveFile(url, name);
    }
    Object.assign(this, { data, setStateValue, sequence: Math.max(this.sequence, data.acknowledged) });
    this.pending = this.pending.filter((action) => action.sequence > data.acknowledged);
    const count = data.panels.length;
    this.root.dataset.columns = Math.ceil(count / Math.ceil(count / 4));
    this.root.style.setProperty("--count", count);
    this.root.style.setProperty("--height", data.height);
    while (this.panels.length > count) this.panels.pop().destroy();
    while (this.panels.length < count) this.panels.push(new Panel(this));
    this.draw();
    this.drawLegend();
    this.refit();
  }

  /** Return the hidden nodes, including changes that the server has not yet acknowledged. */
  getHiddenNodes() {
    return this.pending.findLast((action) => action.kind === "hide")?.nodes ?? this.data.panels[0].hidden;
  }

  draw() {
    this.panels.forEach((panel, index) => panel.show(this.data.panels[index], index ? this.data.panels[index].hidden : this.getHiddenNodes()));
  }

  drawLegend() {
    const shapes = {
      confounder: `<rect x="8" y="1" width="14" height="14" rx="2" fill="#e3e7ec" stroke="${GREY}" stroke-width="1.5"/>`,
      hidden: `<circle cx="15" cy="8" r="7" fill="none" stroke="${GREY}" stroke-width="1.5" stroke-dasharray="3 2"/>`,
      "selected on": [4, 7].map((r) => `<circle cx="15" cy="8" r="${r}" fill="none" stroke="${GREY}" stroke-width="1.5"/>`).join(""),
    };
    const entries = this.data.nodeLegend.map((name) => [name, shapes[name]]);
    for (const style of this.data.edgeLegend) {
      const length = style.weak_marks.includes(true) ? 48 : 30;
      entries.push([style.legend, formatLegendEdge(style, length), length]);
    }
    this.legend.replaceChildren();
    for (const [text, drawing, width = 30] of entries) {
      const entry = createElement("span", "", this.legend);
      entry.innerHTML = `<svg width="${width}" height="16" aria-hidden="true">${drawing}</svg>`;
      entry.append(text);
    }
  }

  sendAction(action) {
    this.pending.push({ ...action, sequence: ++this.sequence });
    this.setStateValue("actions", [...this.pending]);
  }

  /** Return whether `click` is the second of a double click, which is ignored. */
  isSecondClick(click) {
    const last = this.lastClick;
    this.lastClick = click;
    if (!last || (this.clickCount < 2 && click.timeStamp - last.timeStamp > DOUBLE_CLICK.milliseconds)) return false;
    return Math.hypot(click.clientX - last.clientX, click.clientY - last.clientY) < DOUBLE_CLICK.pixels;
  }

  // vis-network hit-tests a round node by its bounding box. In the box's corners, an edge takes priority.
  getNodeAt({ network }, pointer) {
    const node = network.getNodeAt(pointer.DOM);
    if (node === undefined || network.getEdgeAt(pointer.DOM) === undefined) return node;
    const { x, y, shape, options } = network.body.nodes[node];
    const distance = Math.hypot((pointer.canvas.x - x) / shape.width, (pointer.canvas.y - y) / shape.height);
    return options.shape === "box" || distance <= 0.5 ? node : undefined;
  }

  handleClick(panel, pointer) {
    const node = this.getNodeAt(panel, pointer);
    const [index, { mode }] = [this.panels.indexOf(panel), this.data];
    if (mode === "look") return;
    if (node === undefined || index > 0 || mode !== "hide") {
      const edge = node === undefined ? panel.edges.get(panel.network.getEdgeAt(pointer.DOM) ?? "") : null;
      panel.network.canvas.frame.focus({ preventScroll: true });
      // A click on the background that leaves a text field must not also add a node.
      if (mode === "edit" && this.wasTyping && node === undefined && !edge) return;
      return this.sendAction({ kind: "click", panel: index, node, edge: edge?.id, ...pointer.canvas });
    }
    const hidden = this.getHiddenNodes();
    this.sendAction({ kind: "hide", nodes: hidden.includes(node) ? hidden.filter((name) => name !== node) : [...hidden, node] });
    this.draw();
  }

  setHovered(node) {
    this.hovered = node;
    for (const { network, serializedNodes, canvas } of this.panels) {
      network.selectNodes(serializedNodes.has(node) ? [node] : []);
      canvas.style.cursor = node !== null && this.data.mode !== "look" ? "pointer" : "";
    }
  }

  computeFittedView() {
    const [x0, y0, x1, y1] = this.data.extent;
    const { clientWidth, clientHeight } = this.panels[0].canvas;
    const margins = this.data.mode === "edit" ? 2 * EDIT_MARGIN : 0;
    const scale = Math.min(clientWidth / (x1 - x0 + margins), clientHeight / (y1 - y0 + margins), MAX_FIT_SCALE) || 1;
    return { position: { x: (x0 + x1) / 2, y: (y0 + y1) / 2 }, scale };
  }

  setView(position, scale, moved = true) {
    Object.assign(this, { view: { position, scale }, moved });
    for (const { network } of this.panels) network.moveTo({ position, scale });
  }

  /** vis-network rescales its view on taking a new size, so the fit must come after. */
  resize() {
    for (const { network } of this.panels) network.setSize();
    this.refit();
    for (const { network } of this.panels) network.redraw();
  }

  refit() {
    const { position, scale } = this.moved ? this.view : this.computeFittedView();
    this.setView(position, scale, this.moved);
  }

  /** Zoom by `factor` about `anchor`, but never out past the whole picture. */
  zoom(factor, anchor = this.view.position) {
    const { position, scale } = this.view;
    const fitted = this.computeFittedView();
    if (scale * factor <= fitted.scale) return this.setView(fitted.position, fitted.scale, false);
    const applied = Math.min(factor, 5 / scale);
    const getCoordinate = (axis) => anchor[axis] + (position[axis] - anchor[axis]) / applied;
    this.setView({ x: getCoordinate("x"), y: getCoordinate("y") }, scale * applied);
  }

  /** The wheel zooms, except where the user more likely means to scroll the page. */
  handleWheel(panel, event) {
    event.stopPropagation();
    const scrolled = document.querySelector('[data-testid="stMain"]')?.scrollTop > 0;
    if (!event.ctrlKey && !this.moved && (event.deltaY > 0 || scrolled)) return;
    event.preventDefault();
    const anchor = panel.network.DOMtoCanvas({ x: event.offsetX, y: event.offsetY });
    this.zoom(event.deltaY < 0 ? 1.15 : 1 / 1.15, anchor);
  }

  destroy() {
    this.themeObserver.disconnect();
    for (const panel of this.panels) panel.destroy();
    this.root.remove();
  }
}

export default function render(component) {
  const parent = component.parentElement;
  parent.latest = component;
  const show = () => (parent.figure ??= new Figure(parent)).update(parent.latest);
  if (window.vis) show();
  else window.addEventListener("vis-ready", show, { once: true });
  // Streamlit calls this on leaving the page. Undestroyed networks would keep their window listeners for good.
  return () => {
    parent.figure?.destroy();
    delete parent.figure;
  };
}
