// The result panel's own behaviour. It runs after controls.js, and shares its names.
let lastShown; // the case
let answering = ""; // which case and opinion the ticked category is for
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
  const form = element.querySelector("form");
  const now = form ? `${placeOf(form).case} ${form.dataset.stage}` : "";
  if (now !== answering) form?.reset();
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

clicked.redraw = (button, place) => {
  document.dispatchEvent(new CustomEvent("breastcad-redraw", { detail: place }));
};

clicked.opinion = ({ form }, place) => {
  const { category, suspicion } = form.elements;
  const answer = { name: form.dataset.stage, value: category.value, suspicion: suspicion?.value };
  send({ ...place, verb: "opinion", ...answer });
  if (!suspicion) form.reset(); // a study's is kept until the server has taken both of its parts
};

element.addEventListener("submit", (event) => event.preventDefault());

// A digit, or a, b or c for 4a to 4c, ticks a category, and Enter records it. N and P step.
document.addEventListener("keydown", (event) => {
  const { target, repeat, ctrlKey, metaKey, altKey } = event;
  if (!element.offsetParent || leaving() || repeat || ctrlKey || metaKey || altKey) return;
  const key = event.key.toLowerCase();
  if (key === "enter" && element.contains(target) && target.matches("form input")) {
    event.preventDefault();
    return target.form.querySelector("button").click();
  }
  if (!/^[0-6abcnp]$/.test(key)) return;
  if (target.matches("textarea, select, input:not([type=radio], [type=checkbox], [type=range])")) return;
  const category = "abc".includes(key) ? `4${key}` : key;
  const control = element.querySelector(`[name=category][value="${category}"], [data-key="${key}"]`);
  control?.click();
  if (control?.type === "radio") control.focus();
});
