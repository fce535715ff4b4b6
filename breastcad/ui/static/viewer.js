// Runs once for each viewer. Gradio supplies `element` and `trigger`, and redraws the markup
// whenever the reading changes, so every listener sits on `element` and the settings live here.
const DEFAULTS = { overlay: "both", fade: 0.9, window: 1, level: 0.5 };
const settings = { ...DEFAULTS };
let drag = null;

function apply() {
  const viewer = element.querySelector(".viewer");
  if (!viewer) return;
  viewer.dataset.overlay = settings.overlay;
  viewer.style.setProperty("--fade", settings.fade);
  // Together these two filters give (grey - level) / window + 0.5.
  viewer.style.setProperty("--brightness", 0.5 / settings.level);
  viewer.style.setProperty("--contrast", (2 * settings.level) / settings.window);
  for (const [tool, value] of Object.entries(settings)) {
    viewer.querySelector(`[data-tool=${tool}]`).value = value;
  }
}

function inImage(svg, event) {
  return new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
}

new MutationObserver(apply).observe(element, { childList: true, subtree: true });
apply();

element.addEventListener("input", ({ target }) => {
  if (target.dataset.tool in settings) settings[target.dataset.tool] = target.value;
  apply();
});

element.addEventListener("click", ({ target }) => {
  if (target.dataset.tool !== "reset") return;
  Object.assign(settings, DEFAULTS);
  for (const svg of element.querySelectorAll("svg")) svg.setAttribute("viewBox", svg.dataset.home);
  apply();
});

element.addEventListener("wheel", (event) => {
  const svg = event.target.closest("svg");
  if (!svg) return;
  event.preventDefault();
  const { x, y, width, height } = svg.viewBox.baseVal;
  const whole = Number(svg.dataset.home.split(" ")[2]);
  const wanted = width * Math.exp(Math.sign(event.deltaY) * 0.2);
  if (wanted >= whole) return svg.setAttribute("viewBox", svg.dataset.home);
  const by = Math.max(wanted, 40) / width;
  const at = inImage(svg, event);
  const view = [at.x - (at.x - x) * by, at.y - (at.y - y) * by, width * by, height * by];
  svg.setAttribute("viewBox", view.join(" "));
}, { passive: false });

element.addEventListener("pointerdown", (event) => {
  const svg = event.target.closest("svg");
  if (!svg || event.button !== 0) return;
  event.preventDefault();
  svg.setPointerCapture(event.pointerId);
  drag = { svg, from: inImage(svg, event), start: event, moved: false, box: null };
  if (event.shiftKey) {
    drag.box = svg.appendChild(document.createElementNS(svg.namespaceURI, "rect"));
    drag.box.classList.add("pointer");
  }
});

element.addEventListener("pointermove", (event) => {
  if (!drag) return;
  const { svg, from, start, box } = drag;
  drag.moved ||= Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) > 4;
  if (!drag.moved) return;
  const to = inImage(svg, event);
  if (box) {
    box.setAttribute("x", Math.min(from.x, to.x));
    box.setAttribute("y", Math.min(from.y, to.y));
    box.setAttribute("width", Math.abs(to.x - from.x));
    box.setAttribute("height", Math.abs(to.y - from.y));
  } else {
    const { x, y, width, height } = svg.viewBox.baseVal;
    svg.setAttribute("viewBox", [x + from.x - to.x, y + from.y - to.y, width, height].join(" "));
  }
});

element.addEventListener("pointerup", (event) => {
  if (!drag) return;
  const { svg, from, moved, box } = drag;
  drag = null;
  box?.remove();
  if (moved && !box) return;
  const to = moved ? inImage(svg, event) : from;
  trigger("select", { picture: Number(svg.dataset.picture), box: [from.x, from.y, to.x, to.y] });
});
