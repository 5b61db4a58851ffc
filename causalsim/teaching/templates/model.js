// `states[mask]` is the page with `hideable[i]` hidden if bit i of `mask` is set. It has the DAG's indices into
// `elements`, which holds SVG markup, and for each view those indices, its texts, and one index into `reasons` for each
// edge. A reason is a sentence, then the elements that highlight it in the DAG and in the view.
const { states, elements, reasons, hideable, mask: initialMask } = JSON.parse(select("#data").textContent);
let mask = initialMask;

const getViewInput = () => select("[name=view]:checked");
const getView = () => states[mask][getViewInput().value];

function createElement(index) {
  const group = document.createElementNS("http://www.w3.org/2000/svg", "g");
  group.innerHTML = elements[index];
  return Object.assign(group.firstElementChild, { index });
}

// Elements that the last state had too stay in the document, which spares the browser their layout and paint.
function drawElements(selector, indices) {
  const group = select(selector), required = new Set(indices), existing = new Map();
  for (const child of [...group.children]) required.has(child.index) ? existing.set(child.index, child) : child.remove();
  let next = group.firstElementChild;
  for (const index of required) {
    if (next?.index === index) next = next.nextElementSibling;
    else group.insertBefore(existing.get(index) ?? createElement(index), next);
  }
}

function showSentence(sentence, dagHighlight = [], viewHighlight = []) {
  setSentence(select("#sentence"), sentence);
  drawElements("#dag .highlight", dagHighlight);
  drawElements("#derived .highlight", viewHighlight);
}

function renderState() {
  drawElements("#dag .drawing", states[mask].DAG);
  drawElements("#derived .drawing", getView().elements);
  select("#derived-title").textContent = getViewInput().dataset.title;
  select("#derived small").textContent = getView().note;
  showSentence(getView().summary);
}

function activateTarget(event) {
  const target = event.target.closest("[data-node], [data-edge]");
  if (!target) return showSentence(getView().summary);
  const { node, edge } = target.dataset;
  const index = [...target.parentNode.children].filter((element) => element.matches("g")).indexOf(target);
  if (edge !== undefined) return showSentence(...reasons[getView().reasons[index]]);
  if (!hideable.includes(node)) return showSentence(`${node} is fixed. ${select("#instruction").textContent}`);
  mask ^= 1 << hideable.indexOf(node);
  renderState();
  // The element that had the focus was replaced.
  if (event.type === "keydown") document.querySelectorAll("[data-node]")[index].focus();
}

select(".panels").addEventListener("click", activateTarget);
select(".panels").addEventListener("keydown", (event) => {
  if (event.key === "Escape") showSentence(getView().summary);
  if (event.key !== "Enter" && event.key !== " ") return;
  event.preventDefault();
  activateTarget(event);
});
select("[role=radiogroup]").addEventListener("change", renderState);
renderState();
