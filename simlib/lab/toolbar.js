// Saves pictures and files, fills the screen, and asks the kernel for its slow work one step at a time.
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

function button(words, action) {
  const element = Object.assign(document.createElement("button"), { className: "a2a-button", textContent: words });
  element.addEventListener("click", action);
  return element;
}

async function toggleFullScreen(lab) {
  if (document.fullscreenElement) return document.exitFullscreen();
  const { width, height } = lab.getBoundingClientRect();
  lab.style.setProperty("--a2a-zoom", Math.max(1, 0.98 * Math.min(screen.width / width, screen.height / height)));
  await lab.requestFullscreen();
}

function initialize({ model }) {
  model.on("msg:custom", ({ name, text }) => download(name, text, "application/toml"));
}

function render({ model, el }) {
  const lab = () => el.closest(".a2a-lab");
  const status = Object.assign(document.createElement("span"), { className: "a2a-muted a2a-status", role: "status" });
  const menu = Object.assign(document.createElement("div"), { className: "a2a-menu" });
  const close = (event) => el.contains(event.target) || menu.replaceChildren();
  const offerPictures = () => {
    const visible = [...lab().querySelectorAll("svg.a2a")].filter((svg) => svg.getBoundingClientRect().width > 100);
    const choice = (svg) => button(nameOf(svg), () => (savePicture(svg), menu.replaceChildren()));
    menu.replaceChildren(...(menu.hasChildNodes() ? [] : visible.map(choice)));
  };
  el.classList.add("a2a-toolbar");
  el.dataset.lmSuppressShortcuts = "true";
  el.append(status, button("Save SVG", offerPictures), button("Full screen", () => toggleFullScreen(lab())), menu);
  document.addEventListener("pointerdown", close);

  let timer;
  const pace = () => {
    const { turn, wait, words } = model.get("pending");
    clearTimeout(timer);
    status.textContent = words ?? "";
    el.dataset.busy = turn !== undefined;
    if (turn !== undefined) timer = setTimeout(() => model.send({ turn }), wait);
  };
  model.on("change:pending", pace);
  pace();
  return () => {
    clearTimeout(timer);
    document.removeEventListener("pointerdown", close);
  };
}

export default { initialize, render };
