// Saves pictures and files, fills the screen, and asks the kernel for its slow work one step at a time.
// views/save.js is put before this file.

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
