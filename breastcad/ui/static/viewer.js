// Runs once for each viewer. Gradio supplies `element`, `props`, `trigger` and `watch`, and redraws
// the markup for each new case, so every listener sits on `element` and the settings live here.
const DEFAULTS = { overlay: "evidence", fade: 0.9, window: 1, level: 0.5 };
const HANGING = { kind: "recombined", linked: true }; // Reset leaves these alone
const NUMBER_RADIUS = 11; // in the screen's pixels
const settings = { ...DEFAULTS, ...HANGING };
let drag = null;
let redrawing = null; // the case and finding whose outline the next stroke replaces

const panes = () => element.querySelectorAll(".hanging svg");
const caseOf = (svg) => svg.closest("figure")?.dataset.case;
const sizeOf = (svg) => svg.dataset.home.split(" ").slice(2).map(Number);
const send = (action) => trigger("select", { action });

function apply() {
  const viewer = element.querySelector(".viewer");
  if (!viewer) return;
  viewer.dataset.overlay = settings.overlay;
  viewer.dataset.kind = settings.kind;
  viewer.classList.toggle("redrawing", Boolean(redrawing));
  viewer.style.setProperty("--fade", settings.fade);
  // Together these two filters give (grey - level) / window + 0.5.
  viewer.style.setProperty("--brightness", 0.5 / settings.level);
  viewer.style.setProperty("--contrast", (2 * settings.level) / settings.window);
  for (const [tool, value] of Object.entries(settings)) {
    viewer.querySelector(`[data-tool=${tool}]`)[tool === "linked" ? "checked" : "value"] = value;
  }
  panes().forEach(placeLabels);
}

// Numbers and crosses keep one size on the screen, and a number stays inside its image.
function placeLabels(svg) {
  if (!svg.clientWidth) return;
  const unit = 1 / svg.getScreenCTM().d;
  const facing = svg.matches(".flipped") ? -1 : 1;
  const [width] = sizeOf(svg);
  for (const label of svg.querySelectorAll("[data-at]")) {
    let [x, y] = label.dataset.at.split(" ").map(Number);
    if (label.matches(".number")) {
      const margin = NUMBER_RADIUS * unit;
      [x, y] = [Math.min(x + margin, width - margin), Math.max(y - margin, margin)];
    }
    label.setAttribute("transform", `translate(${x} ${y}) scale(${facing * unit} ${unit})`);
  }
}

function drawOverlays() {
  const { case: current, selected, layers } = props.overlays;
  const several = new Set([...panes()].map(caseOf)).size > 1;
  for (const svg of panes()) {
    svg.querySelector(".layers").innerHTML = layers[caseOf(svg)]?.[svg.dataset.picture] ?? "";
    svg.parentElement.classList.toggle("current", several && caseOf(svg) === current);
  }
  if (redrawing?.case !== current || redrawing?.finding !== selected) redrawing = null;
  apply();
}

// Linked mammograms show the same part of the breast, measured from the chest wall.
function setView(svg, [x, y, width, height]) {
  const [whole, tall] = sizeOf(svg);
  for (const pane of settings.linked && svg.dataset.wall ? panes() : [svg]) {
    const [across, down] = sizeOf(pane).map((length, axis) => length / [whole, tall][axis]);
    const left = pane.dataset.wall === svg.dataset.wall ? x : whole - x - width;
    pane.setAttribute("viewBox", [left * across, y * down, width * across, height * down].join(" "));
    placeLabels(pane);
  }
}

const goHome = (svg) => setView(svg, [0, 0, ...sizeOf(svg)]);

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
  if (detail.case !== props.overlays.case) return;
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
  const { tool } = target.dataset;
  if (tool in settings) settings[tool] = tool === "linked" ? target.checked : target.value;
  apply();
});

element.addEventListener("click", ({ target }) => {
  if (target.dataset.tool !== "reset") return;
  Object.assign(settings, DEFAULTS);
  panes().forEach(goHome);
  apply();
});

element.addEventListener("wheel", (event) => {
  const svg = event.target.closest("svg");
  if (!svg) return;
  event.preventDefault();
  const { x, y, width, height } = svg.viewBox.baseVal;
  const wanted = width * Math.exp(Math.sign(event.deltaY) * 0.2);
  if (wanted >= sizeOf(svg)[0]) return goHome(svg);
  const by = Math.max(wanted, 40) / width;
  const at = inImage(svg, event);
  const view = [at.x - (at.x - x) * by, at.y - (at.y - y) * by, width * by, height * by];
  setView(svg, view);
}, { passive: false });

element.addEventListener("pointerdown", (event) => {
  const svg = event.target.closest("svg");
  if (!svg || event.button !== 0) return;
  event.preventDefault();
  document.activeElement?.blur(); // sends any text that was being typed in the panel
  svg.setPointerCapture(event.pointerId);
  const finding = event.target.closest("[data-finding]")?.dataset.finding;
  const from = inImage(svg, event);
  drag = { svg, from, finding, case: caseOf(svg), redrawing, start: event, moved: false };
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
    setView(svg, [x + from.x - to.x, y + from.y - to.y, width, height]);
  }
});

element.addEventListener("pointercancel", endDrag);

element.addEventListener("pointerup", (event) => {
  if (!drag) return;
  const done = drag;
  const { svg, from, moved, shape, finding, outline } = done;
  endDrag();
  if (!svg.isConnected || done.case !== caseOf(svg)) return;
  const place = { case: done.case, picture: Number(svg.dataset.picture) };
  if (done.redrawing) {
    if (!moved || done.redrawing.case !== done.case) return;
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
