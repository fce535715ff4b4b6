// The result panel's own behaviour. It runs after controls.js, and shares its names.
let lastShown; // the case
let answering = ""; // which case and opinion the ticked category is for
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

watch("value", () => {
  const shown = element.querySelector("[data-case]")?.dataset.case;
  if (shown !== lastShown) element.closest(".outcome > *").scrollTop = 0;
  if (!shown || shown === leaving()) leave("");
  lastShown = shown;
  if (shown && !leaving() && steps.length) press(steps.shift());
  const form = element.querySelector("form");
  const now = form ? `${form.dataset.images} ${form.dataset.stage}` : "";
  if (now !== answering) {
    form?.reset();
    form?.elements.suspicion?.blur(); // or it would take the next category's key
  }
  answering = now;
});

clicked.copy = (button) => {
  // The clipboard's own interface is missing where the page is served over plain HTTP.
  getSelection().selectAllChildren(element.querySelector(".report"));
  if (!document.execCommand("copy")) return;
  getSelection().removeAllRanges();
  button.classList.add("done");
  setTimeout(() => button.classList.remove("done"), 1500);
};

clicked.prepare = (button, place) => {
  button.classList.add("busy");
  trigger("submit", { action: place });
};

clicked.sign = (button, place) => {
  const question = "Sign? The report is then fixed, and any later change becomes an addendum.";
  if (confirm(question)) send({ ...place, verb: "sign", value: button.value });
};

clicked.redraw = (button, place) => {
  document.dispatchEvent(new CustomEvent("breastcad-redraw", { detail: place }));
};

clicked.opinion = ({ form }, place) => {
  const { category, suspicion } = form.elements;
  const { stage, images } = form.dataset;
  const answer = { name: stage, images, value: category.value, suspicion: suspicion?.value };
  send({ ...place, verb: "opinion", ...answer });
  if (!suspicion) form.reset(); // a study's is kept until the server has taken both of its parts
};

element.addEventListener("submit", (event) => event.preventDefault());

function press(key) {
  const button = element.querySelector(`[data-key="${key}"]`);
  if (button && !button.disabled) button.click();
  else steps = [];
}

// A digit, or a, b or c for 4a to 4c, ticks a category, and Enter records it. N and P step.
document.addEventListener("keydown", (event) => {
  const { target, repeat, ctrlKey, metaKey, altKey, shiftKey } = event;
  if (!element.offsetParent || repeat || altKey || !event.key) return;
  const key = event.key.toLowerCase();
  if (key === "enter" && element.contains(target) && target.matches("form input")) {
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
  // In a study, the digits that follow a category are the suspicion.
  const { suspicion, category: ticked } = element.querySelector("form")?.elements ?? {};
  if (suspicion && ticked.value && /^\d$/.test(key)) return suspicion.focus();
  if (!/^[0-6abcnp]$/.test(key)) return;
  event.preventDefault(); // or a menu that has the focus would take the key as a choice
  if (/[np]/.test(key)) return leaving() ? steps.push(key) : press(key);
  if (leaving()) return; // no category is taken for a case that is not yet on the screen
  const radio = element.querySelector(`[name=category][value="${"abc".includes(key) ? `4${key}` : key}"]`);
  radio?.click();
  radio?.focus();
});
