// Runs once for each result panel. Gradio supplies `element`, `trigger` and `watch`, and patches the
// markup whenever the reading changes, so every listener sits on `element`.
const unfolded = new Set();
let typing = null; // the text box with unsent text in it, and the finding that the text is for
let lastShown; // the case
let answering = ""; // which case and opinion the ticked category is for

// The case and the finding that a control belongs to, which every action names.
const placeOf = (control) => ({
  case: control.closest("[data-case]")?.dataset.case,
  finding: control.closest("[data-finding]")?.dataset.finding,
});
const send = (action) => trigger("select", { action });

function sendTyped() {
  if (!typing) return;
  const { place, name, value } = typing;
  typing = null;
  send({ ...place, verb: "term", name, value });
}

// Patching changes attributes, but not what a control shows, and it folds what was unfolded.
function restore() {
  for (const part of element.querySelectorAll("details")) part.open = unfolded.has(part.dataset.name);
  if (typing && JSON.stringify(placeOf(typing.box)) !== JSON.stringify(typing.place)) sendTyped();
  for (const control of element.querySelectorAll("[data-value]")) {
    const stale = control.value !== control.dataset.value;
    if (stale && control !== typing?.box) control.value = control.dataset.value;
  }
  const shown = element.querySelector("[data-case]")?.dataset.case;
  if (shown !== lastShown) element.closest(".outcome > *").scrollTop = 0;
  lastShown = shown;
  const form = element.querySelector("form");
  const now = form ? `${placeOf(form).case} ${form.dataset.stage}` : "";
  if (now !== answering) form?.reset();
  answering = now;
}
watch("value", restore);

function copy(button) {
  // The clipboard's own interface is missing where the page is served over plain HTTP.
  getSelection().selectAllChildren(element.querySelector(".report"));
  if (!document.execCommand("copy")) return;
  getSelection().removeAllRanges();
  button.classList.add("done");
  setTimeout(() => button.classList.remove("done"), 1500);
}

element.addEventListener("click", (event) => {
  const part = event.target.closest("summary")?.parentElement;
  if (part) {
    event.preventDefault();
    unfolded[part.open ? "delete" : "add"](part.dataset.name);
    part.open = !part.open;
    part.scrollIntoView({ block: "nearest" });
  }
  const button = event.target.closest("button[data-verb]");
  // After a double click's first half, another button may have come under the pointer.
  if (!button || event.detail > 1) return;
  const { verb } = button.dataset;
  const place = placeOf(button);
  if (verb === "copy") {
    copy(button);
  } else if (verb === "prepare") {
    button.classList.add("busy");
    trigger("submit", place);
  } else if (verb === "redraw") {
    document.dispatchEvent(new CustomEvent("breastcad-redraw", { detail: place }));
  } else if (verb === "opinion") {
    const { form } = button;
    send({ ...place, verb, name: form.dataset.stage, value: form.elements.category.value });
    form.reset();
  } else {
    send({ ...place, verb, value: button.value });
  }
});

element.addEventListener("input", ({ target }) => {
  if (target.type !== "text") return;
  typing = { box: target, place: placeOf(target), name: target.name, value: target.value };
});
element.addEventListener("focusout", sendTyped);
element.addEventListener("keydown", ({ key }) => key === "Enter" && sendTyped());
element.addEventListener("submit", (event) => event.preventDefault());

element.addEventListener("change", ({ target }) => {
  if (target.tagName !== "SELECT") return;
  const { name, value, dataset: { verb } } = target;
  send(verb === "open" ? { case: value, verb } : { ...placeOf(target), verb, name, value });
});
