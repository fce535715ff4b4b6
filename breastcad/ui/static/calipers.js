// Calipers, which stay in this page; and the scale of an image whose file has none, which is saved.
let lastMeasured = null; // the key of the image with the newest line

// A line belongs to the frame that it was drawn on.
const linesOf = (figure) => memoryOf(figure).lines.filter(({ frame }) => frame === figure.dataset.frame);

function lengthOf(figure, { from, to }) {
  const regions = ownOf(figure, props.overlays?.scales)?.regions ?? [];
  const holding = ({ x, y }) => regions.find(([x0, y0, x1, y1]) => x >= x0 && x <= x1 && y >= y0 && y <= y1);
  const [across, down] = holding(from) === holding(to) ? holding(from)?.slice(4) ?? [] : [];
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  return across ? `${Math.hypot(dx * across, dy * down).toFixed(1)} mm` : `${Math.hypot(dx, dy).toFixed(0)} px`;
}

function startLine(figure, from) {
  const line = { from, to: from, frame: figure.dataset.frame };
  memoryOf(figure).lines.push(line);
  lastMeasured = figure.dataset.key;
  settings.hidden = false;
  return line;
}

function clearCalipers() {
  for (const figure of figures()) memoryOf(figure).lines = [];
}

function awaitingScale() {
  const figure = figures().find((each) => each.dataset.key === lastMeasured);
  const settable = figure && props.overlays?.editable && ownOf(figure, props.overlays?.scales)?.settable;
  return settable && linesOf(figure).length ? figure : null;
}

function drawCalipers() {
  const cross = ({ x, y }) => `<path data-at="${x} ${y}" d="M-5 0H5M0 -5V5"/>`;
  for (const figure of figures()) {
    figure.querySelector(".calipers").innerHTML = linesOf(figure).map((line) => {
      const { from, to } = line;
      return `<path class="line" d="M${from.x} ${from.y}L${to.x} ${to.y}"/>${cross(from)}${cross(to)}
        <text data-at="${(from.x + to.x) / 2} ${(from.y + to.y) / 2}" y="-8">${lengthOf(figure, line)}</text>`;
    }).join("");
  }
  element.querySelector(".viewer").classList.toggle("scalable", Boolean(awaitingScale()));
}

element.addEventListener("submit", (event) => {
  event.preventDefault();
  const [figure, box] = [awaitingScale(), event.target.querySelector("input")];
  if (!figure) return;
  const { from, to } = linesOf(figure).at(-1);
  send({ ...placeOf(figure), verb: "scale", pixels: Math.hypot(to.x - from.x, to.y - from.y), value: box.value });
  box.value = "";
  box.blur();
});
