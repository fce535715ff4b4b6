// The result panel's own behaviour. It runs after controls.js, and shares its names.
let lastShown; // the case
let lastView; // the panel, the report or the comparison
let answering = ""; // which case and opinion the ticked category is for
let undivided = false; // whether 4 was typed in a study, which wants 4a, 4b or 4c
let offer = ""; // what the ticks of the Move form stand for
let comparing = ""; // the modality whose replica is to be asked, once the comparison shows
let lastSelected; // the finding
let steps = []; // the presses of N and P that came before the next case did
let patience; // the timer that brings the old case back if the next never comes

// The old case goes the moment another is chosen, and takes no more keys.
function leave(to) {
  element.closest(".reading-row").dataset.leaving = to;
  clearTimeout(patience);
  if (to) patience = setTimeout(leave, 20000, "");
}
const leaving = () => element.closest(".reading-row").dataset.leaving;

document.addEventListener("breastcad-leave", ({ detail }) => {
  const shown = element.querySelector("[data-case]")?.dataset.case;
  if (element.offsetParent) leave(detail.case === shown ? "" : detail.case);
});

afterEachDrawing(() => {
  const shown = element.querySelector("[data-case]")?.dataset.case;
  const view = element.querySelector(".result")?.className;
  if (shown !== lastShown || view !== lastView) element.closest(".outcome > *").scrollTop = 0;
  lastView = view;
  if (!shown || shown === leaving()) leave("");
  lastShown = shown;
  if (shown && !leaving() && steps.length) press(steps.shift());
  const form = element.querySelector("form.own");
  const now = form ? `${form.dataset.images} ${form.dataset.stage}` : "";
  if (now !== answering) {
    form?.reset();
    form?.elements.suspicion?.blur(); // or it would take the next category's key
    undivided = false;
  }
  answering = now;
  const move = element.querySelector("form.move");
  if (move?.dataset.offer !== offer) move?.reset();
  offer = move?.dataset.offer;
  showSelected();
  if (element.querySelector(".question [data-verb=agree], .reply")) element.closest(".outcome > *").scrollTop = 0;
  if (comparing && element.querySelector(".comparison")) {
    trigger("input", { modality: comparing });
    comparing = "";
  }
});

// A faint or a rejected mark stays folded away, unless the reader has just turned to it.
function showSelected() {
  const row = element.querySelector("li.selected");
  const fold = row?.closest("details");
  if (row?.dataset.finding !== lastSelected && !fold) row?.scrollIntoView({ block: "nearest" });
  lastSelected = row?.dataset.finding;
}

document.addEventListener("breastcad-mark", ({ detail }) => {
  const fold = element.querySelector(`li[data-finding="${detail}"]`)?.closest("details");
  if (fold) unfold(fold);
});

// The page turns at once, and the replica's reading follows when its backbones are there.
clicked.compare = ({ value }, place) => {
  send({ ...place, verb: "compare", value });
  comparing = value;
};

// Thumbnails that are ticked are ticked for Move too.
document.addEventListener("breastcad-ticked", ({ detail }) => {
  for (const box of element.offsetParent ? element.querySelectorAll("form.move input[name=images]") : []) {
    box.checked = detail.includes(box.value);
  }
});

clicked["show move"] = () => {
  for (const name of ["More", "Move images"]) {
    const part = element.querySelector(`details[data-name="${name}"]`);
    if (part) unfold(part);
  }
};

clicked.move = ({ form }, place) => {
  const ticked = new FormData(form);
  send({ ...place, verb: "move", images: ticked.getAll("images").join(" "), value: ticked.get("to") });
};

clicked.redraw = (button, place) => {
  document.dispatchEvent(new CustomEvent("breastcad-redraw", { detail: place }));
};

clicked.opinion = ({ form, value: both }, place) => {
  const { category, suspicion } = form.elements;
  const { stage, images } = form.dataset;
  send({ ...place, verb: "opinion", name: stage, images: both || images, value: category.value, suspicion: suspicion?.value });
  if (!suspicion) form.reset(); // a study's is kept until the server has taken both of its parts
};

element.addEventListener("submit", (event) => event.preventDefault());

function press(key) {
  const button = element.querySelector(`[data-key="${key}"]`);
  if (button && !button.disabled) button.click();
  else steps = [];
}

// A digit, or a, b or c for 4a to 4c, ticks a category, and Enter records it. N and P step, F shows
// the faint marks, S opens the report, and Escape closes it.
document.addEventListener("keydown", (event) => {
  const { target, repeat, ctrlKey, metaKey, altKey, shiftKey } = event;
  if (!element.offsetParent || repeat || altKey || !event.key) return;
  const key = event.key.toLowerCase();
  if (key === "enter" && element.contains(target) && target.matches("form.own input")) {
    event.preventDefault();
    return leaving() || target.form.querySelector("button").click();
  }
  if (breastcadIsTyping(target)) return;
  if (ctrlKey || metaKey) {
    const shown = element.querySelector("[data-case]");
    if (!/^[zy]$/.test(key) || !shown?.querySelector("[data-key=undo]") || leaving()) return;
    event.preventDefault();
    return send({ ...placeOf(shown), verb: key === "y" || shiftKey ? "redo" : "undo" });
  }
  if (/^[np]$/.test(key)) return leaving() ? steps.push(key) : press(key);
  if (leaving()) return; // nothing is taken for a case that is not yet on the screen
  if (/^(f|s|escape)$/.test(key)) return press(key);
  // In a study, the digits that follow a category are the suspicion.
  const { suspicion, category: ticked } = element.querySelector("form.own")?.elements ?? {};
  if (suspicion && (ticked.value || undivided) && /^\d$/.test(key)) return suspicion.focus();
  if (!/^[0-6abc]$/.test(key)) return;
  undivided = key === "4";
  const radio = element.querySelector(`[name=category][value="${"abc".includes(key) ? `4${key}` : key}"]`);
  radio?.click();
  radio?.focus();
});
