// The thumbnails' ticks, which stay in this page. It runs after controls.js, and shares its names.
const picked = new Set(); // each ticked thumbnail's images
let lastTicked; // from which Shift extends the ticks

const ticks = () => [...element.querySelectorAll(".thumbnail input")];

function showTicks() {
  const offered = ticks().map((tick) => tick.value);
  for (const images of picked) if (!offered.includes(images)) picked.delete(images);
  for (const tick of ticks()) tick.checked = picked.has(tick.value);
}
afterEachDrawing(showTicks);

function tick(box, extending) {
  const values = ticks().map((each) => each.value);
  const ends = [values.indexOf(lastTicked), values.indexOf(box.value)].sort((a, b) => a - b);
  if (extending && ends[0] >= 0) values.slice(ends[0], ends[1] + 1).forEach((each) => picked.add(each));
  else if (!picked.delete(box.value)) picked.add(box.value);
  lastTicked = box.value;
  document.dispatchEvent(new CustomEvent("breastcad-ticked", { detail: [...picked].join(" ").split(" ") }));
  setTimeout(showTicks); // once the browser has toggled the box itself
}

element.addEventListener("click", (event) => {
  const box = event.target.closest(".thumbnail")?.querySelector("input");
  if (!box || !(event.target === box || event.shiftKey || event.ctrlKey || event.metaKey)) return;
  event.stopPropagation(); // a thumbnail that is ticked is not opened
  tick(box, event.shiftKey);
}, true);

function setSide(value) {
  const open = element.querySelector("[aria-pressed=true] + input")?.value;
  const images = [...picked].join(" ") || open;
  if (!images) return;
  send({ ...placeOf(element.querySelector(".strip")), case: images.split(" ")[0], verb: "side", images, value });
  picked.clear();
  showTicks();
}
clicked.side = (button) => setSide(button.value);

// R and L set the side of the ticked images, or else of the open one if it has none.
document.addEventListener("keydown", (event) => {
  const { target, repeat, ctrlKey, metaKey, altKey } = event;
  const key = event.key?.toUpperCase();
  if (!element.offsetParent || repeat || ctrlKey || metaKey || altKey || breastcadIsTyping(target)) return;
  if (key !== "R" && key !== "L") return;
  const asked = element.closest(".reading-row").querySelector(`.offer [data-verb=side][value=${key}]`);
  if (picked.size || (asked && ticks().length)) setSide(key);
  else asked?.click();
});
