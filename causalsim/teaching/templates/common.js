const select = (selector) => document.querySelector(selector);

// Set `text` as text, with each arrow in a span, since a line could break at its hyphen.
function setSentence(element, text) {
  const createArrow = (textContent) => Object.assign(document.createElement("span"), { className: "arrow", textContent });
  element.replaceChildren(...text.split(/([<o-]-[>o-])/).map((part, index) => (index % 2 ? createArrow(part) : part)));
}

// In a notebook, fit the frame to the page. `frameElement` is null outside a frame, or in one of another origin.
if (frameElement?.dataset.causalsim !== undefined) {
  new ResizeObserver(() => (frameElement.style.height = `${document.body.offsetHeight + 1}px`)).observe(document.body);
}
