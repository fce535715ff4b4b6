// A clip's slider shows the nearest sampled frame as it moves, and has the frame read where it stops.
const PAUSE_MS = 350; // so that stepping with the arrow keys reads only the last frame
let sliding = null; // the timer that will send the frame, or true while the slider is held

function labelClip(slider) {
  slider.nextElementSibling.value = `Frame ${slider.value} of ${slider.max}`;
}

function settleClips() {
  if (sliding || element.closest("[data-waiting=frame]")) return;
  for (const slider of element.querySelectorAll(".clip input")) {
    const figure = slider.closest("figure");
    slider.value = figure.dataset.frame;
    figure.classList.remove("previewing");
    labelClip(slider);
  }
}

element.addEventListener("input", ({ target: slider }) => {
  if (!slider.matches(".clip input")) return;
  clearTimeout(sliding);
  sliding = true;
  const figure = slider.closest("figure");
  const distance = (sample) => Math.abs(sample.value - slider.value);
  const [nearest] = [...figure.querySelectorAll("data")].sort((a, b) => distance(a) - distance(b));
  if (nearest) figure.querySelector(".preview").setAttribute("href", nearest.dataset.uri);
  figure.classList.add("previewing");
  labelClip(slider);
});

function stopSliding({ target: slider }) {
  if (!sliding || !slider.matches(".clip input")) return;
  const figure = slider.closest("figure");
  const [place, { value }] = [placeOf(figure), slider];
  clearTimeout(sliding);
  sliding = setTimeout(() => {
    sliding = null;
    if (value === figure.dataset.frame) return settleClips();
    element.closest(".reading-row").dataset.waiting = "frame";
    send({ ...place, verb: "frame", value });
  }, PAUSE_MS);
}

element.addEventListener("change", stopSliding);
element.addEventListener("pointerup", stopSliding); // one that is put back where it was has no change
