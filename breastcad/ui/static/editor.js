// The report's editor. It runs after controls.js and panel.js, and shares their names.
let signing = ""; // the examination whose PDF is fetched as soon as it shows as signed
let fetching = false; // whether the next PDF that is offered is downloaded at once

function fetchPdf() {
  const link = fetching && element.closest(".outcome").querySelector(".downloads a[download$='.pdf']");
  if (!link) return;
  fetching = false;
  link.click();
}
new MutationObserver(fetchPdf).observe(element.closest(".outcome") ?? element, { childList: true, subtree: true });

afterEachDrawing(() => {
  const editor = element.querySelector(".editor");
  if (!editor) fetching = false;
  if (editor?.dataset.examination !== signing) signing = "";
  if (!signing || !editor.querySelector("[data-verb=amend]")) return;
  signing = "";
  // The draft's files are withdrawn in the same drawing, so wait until they have gone.
  setTimeout(() => editor.querySelector("[data-verb=prepare]")?.click(), 200);
});

clicked.prepare = (button, place) => {
  fetching = true;
  button.classList.add("busy");
  trigger("submit", { action: place });
  fetchPdf();
};

// The signature covers what the boxes hold, and the server refuses it if the report says otherwise.
// Two requests can overtake each other, so it waits a little for the last typing to be saved.
clicked.sign = (button, place) => {
  sendTyped();
  const boxes = [...element.querySelectorAll("textarea")];
  const texts = Object.fromEntries(boxes.map((box) => [box.name, box.value]));
  const action = { ...place, verb: "sign", value: button.value, texts };
  const deadline = Date.now() + 10_000;
  const sendOnceSaved = () => {
    const isSaved = boxes.every((box) => box.dataset.value === texts[box.name].trim());
    if (!isSaved && Date.now() < deadline) return setTimeout(sendOnceSaved, 50);
    signing = place.examination;
    send(action);
  };
  sendOnceSaved();
};

clicked.copy = (button) => {
  // The clipboard's own interface is missing where the page is served over plain HTTP.
  getSelection().selectAllChildren(element.querySelector(".report"));
  if (!document.execCommand("copy")) return;
  getSelection().removeAllRanges();
  button.classList.add("done");
  setTimeout(() => button.classList.remove("done"), 1500);
};
