// Runs once for each block of controls. Gradio supplies `element`, `trigger` and `watch`, and patches
// the markup whenever it changes, so every listener sits on `element`.
const unfolded = new Set();
const clicked = {}; // what a button with one of these verbs does, in the place of sending it
let typing = null; // the text box that is being typed in, and what the text is for
let startedFrom = ""; // what that box held before the typing that has yet to be sent
let pause; // the timer that saves a report's text when the typing stops

// What a control belongs to, which every action names.
const placeOf = (control) => Object.fromEntries(
  ["list", "examination", "case", "picture", "finding", "modality", "images"]
    .map((of) => [of, control.closest(`[data-${of}]`)?.dataset[of]]),
);
const send = (action) => trigger("select", { action });

// Gradio's `watch` misses a drawing that arrived before this block was on the page.
function afterEachDrawing(work) {
  watch("value", work);
  queueMicrotask(work);
}

function saveTyped() {
  clearTimeout(pause);
  if (!typing || typing.saved) return;
  const { place, verb, name, value, was } = typing;
  typing.saved = true;
  send({ ...place, verb, name, value, was });
}

function sendTyped() {
  saveTyped();
  typing = null;
}

function unfold(part, open = true) {
  unfolded[open ? "add" : "delete"](part.dataset.name);
  part.open = open;
  part.scrollIntoView({ block: "nearest" });
}

// Patching changes attributes, but not what a control shows, and it folds what was unfolded.
let openRow;
afterEachDrawing(() => {
  for (const part of element.querySelectorAll("details")) part.open = unfolded.has(part.dataset.name);
  if (typing && JSON.stringify(placeOf(typing.box)) !== JSON.stringify(typing.place)) sendTyped();
  for (const control of element.querySelectorAll("[data-value]")) {
    if (control.type === "checkbox") {
      control.checked = Boolean(control.dataset.value);
      continue;
    }
    const stale = control.value !== control.dataset.value;
    if (stale && control !== typing?.box) control.value = control.dataset.value;
  }
  const row = element.querySelector("tr[aria-selected=true], .strip [aria-pressed=true]");
  if (row?.dataset.case !== openRow) row?.scrollIntoView({ block: "nearest", inline: "nearest" });
  openRow = row?.dataset.case;
});

clicked["delete list"] = (button, place) => {
  const question = "Delete this list, with its images and opinions? This can't be undone.";
  if (confirm(question)) send({ ...place, verb: "delete list" });
};

// On a phone the examples lie below the images, which would otherwise change out of sight.
clicked.example = (button) => {
  send({ verb: "example", value: button.value });
  element.closest(".reading-row").querySelector(".images").scrollIntoView({ block: "nearest" });
};

clicked.open = (button, place) => {
  document.dispatchEvent(new CustomEvent("breastcad-leave", { detail: place }));
  send({ ...place, verb: "open" });
};

element.addEventListener("click", (event) => {
  const part = event.target.closest("summary")?.parentElement;
  if (part) {
    event.preventDefault();
    unfold(part, !part.open);
  }
  const button = event.target.closest("button[data-verb]")
    ?? event.target.closest("tr[data-case]")?.querySelector("button");
  // After a double click's first half, another button may have come under the pointer.
  if (!button || (event.detail > 1 && !button.dataset.key)) return;
  const { verb } = button.dataset;
  if (verb in clicked) clicked[verb](button, placeOf(button));
  else send({ ...placeOf(button), verb, value: button.value });
});

element.addEventListener("beforeinput", ({ target: box }) => {
  if (typing?.box !== box || typing.saved) startedFrom = box.value;
});
element.addEventListener("input", ({ target: box }) => {
  if (box.type !== "text" && box.type !== "textarea") return;
  typing = { box, place: placeOf(box), verb: box.dataset.verb, name: box.name, value: box.value, was: startedFrom };
  clearTimeout(pause);
  if (box.type === "textarea") pause = setTimeout(saveTyped, 1500);
});
addEventListener("beforeunload", (event) => {
  if (typing && !typing.saved) event.preventDefault(); // the browser then asks before it leaves
});
element.addEventListener("focusout", sendTyped);
element.addEventListener("keydown", ({ key, target }) => key === "Enter" && target.type === "text" && sendTyped());

element.addEventListener("change", ({ target }) => {
  const { name, value, checked, type, dataset: { verb } } = target;
  if (!verb || (target.tagName !== "SELECT" && type !== "checkbox")) return;
  send({ ...placeOf(target), verb, name, value: type === "checkbox" && !checked ? "" : value });
});
