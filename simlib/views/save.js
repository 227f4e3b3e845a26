// Hands a file or a picture to the browser to save.
const SAVED_STYLES = [
  "fill", "fill-opacity", "stroke", "stroke-width", "stroke-opacity", "stroke-dasharray", "stroke-linecap",
  "stroke-linejoin", "opacity", "visibility", "display", "paint-order",
  "font-family", "font-size", "font-weight", "font-style", "letter-spacing", "text-anchor",
];

function download(name, text, type) {
  const link = Object.assign(document.createElement("a"), { download: name });
  link.href = URL.createObjectURL(new Blob([text], { type }));
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

// The picture as it looks now, with its styles written into it, so that it needs no style sheet.
function savePicture(svg) {
  const copy = svg.cloneNode(true);
  const copies = [copy, ...copy.querySelectorAll("*")];
  [svg, ...svg.querySelectorAll("*")].forEach((original, index) => {
    const style = getComputedStyle(original);
    for (const name of SAVED_STYLES) {
      copies[index].style.setProperty(name, style.getPropertyValue(name));
      if (copies[index].getAttribute(name)?.includes("var(")) copies[index].removeAttribute(name);
    }
  });
  copy.querySelectorAll("[data-unsaved]").forEach((hint) => hint.remove());
  const paper = document.createElementNS(svg.namespaceURI, "rect");
  const { x, y, width, height } = svg.viewBox.baseVal;
  const fill = getComputedStyle(svg).getPropertyValue("--a2a-paper");
  for (const [name, value] of Object.entries({ x, y, width, height, fill })) paper.setAttribute(name, value);
  copy.prepend(paper);
  const name = nameOf(svg).toLowerCase().replace(/[^a-z0-9]+/g, "-").slice(0, 60);
  download(`${name}.svg`, new XMLSerializer().serializeToString(copy), "image/svg+xml");
}

const nameOf = (svg) => svg.getAttribute("aria-label") || "Picture";
