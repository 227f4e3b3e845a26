// Shows the kernel's markup, and reports clicks on whatever has data-pick.
function render({ model, el }) {
  let frame = 0;
  const identity = (element) => JSON.stringify({ ...element.dataset, count: null });
  const draw = () => {
    const focused = el.contains(document.activeElement) && identity(document.activeElement);
    el.innerHTML = model.get("markup");
    el.dataset.frame = ++frame;
    if (focused) [...el.querySelectorAll("[data-pick]")].find((each) => identity(each) === focused)?.focus();
  };
  const pick = (event) => {
    const target = event.target.closest("[data-pick]");
    if (!target) return;
    event.preventDefault();
    event.stopPropagation();
    model.send({ ...target.dataset });
  };
  el.classList.add("a2a-picture");
  el.dataset.lmSuppressShortcuts = "true"; // or JupyterLab takes Enter for itself
  el.addEventListener("click", pick);
  el.addEventListener("keydown", (event) => ["Enter", " "].includes(event.key) && pick(event));
  model.on("change:markup", draw);
  draw();
}

export default { render };
