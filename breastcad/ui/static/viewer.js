// Runs once for each viewer. Gradio supplies `element`, `props`, `trigger` and `watch`, and redraws
// the markup for each new case, so every listener sits on `element` and the settings live here.
const DEFAULTS = { overlay: "evidence", fade: 0.9, window: 1, level: 0.5 };
const NUMBER_RADIUS = 11; // in the screen's pixels
const settings = { ...DEFAULTS };
let drag = null;
let redrawing = null; // the case and finding whose outline the next stroke replaces

const panes = () => element.querySelectorAll(".hanging svg");
const shownCase = () => element.querySelector(".hanging")?.dataset.case;
const send = (action) => trigger("select", { action });

function apply() {
  const viewer = element.querySelector(".viewer");
  if (!viewer) return;
  viewer.dataset.overlay = settings.overlay;
  viewer.classList.toggle("redrawing", Boolean(redrawing));
  viewer.style.setProperty("--fade", settings.fade);
  // Together these two filters give (grey - level) / window + 0.5.
  viewer.style.setProperty("--brightness", 0.5 / settings.level);
  viewer.style.setProperty("--contrast", (2 * settings.level) / settings.window);
  for (const [tool, value] of Object.entries(settings)) {
    viewer.querySelector(`[data-tool=${tool}]`).value = value;
  }
}

// Numbers and crosses keep one size on the screen, and a number stays inside its image.
function placeLabels(svg) {
  const unit = 1 / svg.getScreenCTM()?.a;
  if (!Number.isFinite(unit)) return;
  const width = Number(svg.dataset.home.split(" ")[2]);
  for (const label of svg.querySelectorAll("[data-at]")) {
    let [x, y] = label.dataset.at.split(" ").map(Number);
    if (label.matches(".number")) {
      const margin = NUMBER_RADIUS * unit;
      [x, y] = [Math.min(x + margin, width - margin), Math.max(y - margin, margin)];
    }
    label.setAttribute("transform", `translate(${x} ${y}) scale(${unit})`);
  }
}

function drawOverlays() {
  const { case: drawnFor, selected, layers } = props.overlays;
  for (const svg of panes()) {
    const layer = drawnFor === shownCase() ? layers[svg.dataset.picture] : "";
    svg.querySelector(".layers").innerHTML = layer ?? "";
    placeLabels(svg);
  }
  if (redrawing?.case !== drawnFor || redrawing?.finding !== selected) redrawing = null;
  apply();
}

function setView(svg, view) {
  svg.setAttribute("viewBox", view);
  placeLabels(svg);
}

function inImage(svg, event) {
  return new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
}

function endDrag() {
  drag?.shape?.remove();
  drag = null;
}

watch(["value", "overlays"], drawOverlays);
new ResizeObserver(() => panes().forEach(placeLabels)).observe(element);
drawOverlays();

document.addEventListener("breastcad-redraw", ({ detail }) => {
  if (detail.case !== shownCase()) return;
  redrawing = redrawing ? null : detail;
  apply();
});

document.addEventListener("keydown", ({ key }) => {
  if (key !== "Escape") return;
  redrawing = null;
  endDrag();
  apply();
});

element.addEventListener("input", ({ target }) => {
  if (target.dataset.tool in settings) settings[target.dataset.tool] = target.value;
  apply();
});

element.addEventListener("click", ({ target }) => {
  if (target.dataset.tool !== "reset") return;
  Object.assign(settings, DEFAULTS);
  for (const svg of panes()) setView(svg, svg.dataset.home);
  apply();
});

element.addEventListener("wheel", (event) => {
  const svg = event.target.closest("svg");
  if (!svg) return;
  event.preventDefault();
  const { x, y, width, height } = svg.viewBox.baseVal;
  const whole = Number(svg.dataset.home.split(" ")[2]);
  const wanted = width * Math.exp(Math.sign(event.deltaY) * 0.2);
  if (wanted >= whole) return setView(svg, svg.dataset.home);
  const by = Math.max(wanted, 40) / width;
  const at = inImage(svg, event);
  const view = [at.x - (at.x - x) * by, at.y - (at.y - y) * by, width * by, height * by];
  setView(svg, view.join(" "));
}, { passive: false });

element.addEventListener("pointerdown", (event) => {
  const svg = event.target.closest("svg");
  if (!svg || event.button !== 0) return;
  event.preventDefault();
  document.activeElement?.blur(); // sends any text that was being typed in the panel
  svg.setPointerCapture(event.pointerId);
  const finding = event.target.closest("[data-finding]")?.dataset.finding;
  const from = inImage(svg, event);
  drag = { svg, from, finding, case: shownCase(), redrawing, start: event, moved: false };
  if (redrawing || event.shiftKey) {
    drag.shape = document.createElementNS(svg.namespaceURI, redrawing ? "polyline" : "rect");
    svg.appendChild(drag.shape).classList.add("pointer");
    drag.outline = [[from.x, from.y]];
  }
});

element.addEventListener("pointermove", (event) => {
  if (!drag) return;
  const { svg, from, start, shape, outline } = drag;
  drag.moved ||= Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) > 4;
  if (!drag.moved) return;
  const to = inImage(svg, event);
  if (drag.redrawing) {
    outline.push([to.x, to.y]);
    shape.setAttribute("points", outline.join(" "));
  } else if (shape) {
    shape.setAttribute("x", Math.min(from.x, to.x));
    shape.setAttribute("y", Math.min(from.y, to.y));
    shape.setAttribute("width", Math.abs(to.x - from.x));
    shape.setAttribute("height", Math.abs(to.y - from.y));
  } else {
    const { x, y, width, height } = svg.viewBox.baseVal;
    setView(svg, [x + from.x - to.x, y + from.y - to.y, width, height].join(" "));
  }
});

element.addEventListener("pointercancel", endDrag);

element.addEventListener("pointerup", (event) => {
  if (!drag) return;
  const done = drag;
  const { svg, from, moved, shape, finding, outline } = done;
  endDrag();
  if (done.case !== shownCase()) return;
  const place = { case: done.case, picture: Number(svg.dataset.picture) };
  if (done.redrawing) {
    if (!moved) return;
    redrawing = null;
    apply();
    send({ ...place, ...done.redrawing, verb: "redraw", outline });
  } else if (finding && !moved) {
    send({ ...place, verb: "select", finding });
  } else if (shape || !moved) {
    const to = moved ? inImage(svg, event) : from;
    send({ ...place, verb: "point", box: [from.x, from.y, to.x, to.y] });
  }
});
