// Runs once for each block of controls. Gradio supplies `element`, `trigger` and `watch`, and patches
// the markup whenever it changes, so every listener sits on `element`.
const unfolded = new Set();
const clicked = {}; // what a button with one of these verbs does, in the place of sending it
let typing = null; // the text box that is being typed in, and what the text is for
let pause; // the timer that saves a report's text when the typing stops

// What a control belongs to, which every action names.
const placeOf = (control) => Object.fromEntries(
  ["list", "case", "picture", "finding", "modality"].map((of) => [of, control.closest(`[data-${of}]`)?.dataset[of]]),
);
const send = (action) => trigger("select", { action });

function saveTyped() {
  clearTimeout(pause);
  if (!typing || typing.saved) return;
  const { place, verb, name, value } = typing;
  typing.saved = true;
  send({ ...place, verb, name, value });
}

function sendTyped() {
  saveTyped();
  typing = null;
}

// Patching changes attributes, but not what a control shows, and it folds what was unfolded.
let openRow;
watch("value", () => {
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
  if (row?.dataset.case !== openRow) row?.scrollIntoView({ block: "nearest" });
  openRow = row?.dataset.case;
});

clicked["delete list"] = (button, place) => {
  const question = "Delete this list, with its images and opinions? This can't be undone.";
  if (confirm(question)) send({ ...place, verb: "delete list" });
};

clicked.open = (button, place) => {
  document.dispatchEvent(new CustomEvent("breastcad-leave", { detail: place }));
  send({ ...place, verb: "open" });
};

element.addEventListener("click", (event) => {
  const part = event.target.closest("summary")?.parentElement;
  if (part) {
    event.preventDefault();
    unfolded[part.open ? "delete" : "add"](part.dataset.name);
    part.open = !part.open;
    part.scrollIntoView({ block: "nearest" });
  }
  const button = event.target.closest("button[data-verb]")
    ?? event.target.closest("tr[data-case]")?.querySelector("button");
  // After a double click's first half, another button may have come under the pointer.
  if (!button || (event.detail > 1 && !button.dataset.key)) return;
  const { verb } = button.dataset;
  if (verb in clicked) clicked[verb](button, placeOf(button));
  else send({ ...placeOf(button), verb, value: button.value });
});

element.addEventListener("input", ({ target: box }) => {
  if (box.type !== "text" && box.type !== "textarea") return;
  typing = { box, place: placeOf(box), verb: box.dataset.verb, name: box.name, value: box.value };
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
  const chosen = verb === "merge" ? target.selectedOptions[0].text : "";
  if (chosen.endsWith("(another patient)") && !confirm(`Join this examination with ${chosen}?`)) {
    target.value = "";
    return;
  }
  send({ ...placeOf(target), verb, name, value: type === "checkbox" && !checked ? "" : value });
});
