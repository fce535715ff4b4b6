// A reading room is dark, whatever the browser prefers.
const keepDark = () => document.body.classList.toggle("dark", true);
new MutationObserver(keepDark).observe(document.body, { attributes: true });
keepDark();

// Gradio uploads a folder's files by their bare names, which would mix up patients whose files are
// named alike. Carry the path in the name; UPLOADED_SLASH in imaging/collect.py undoes this.
document.addEventListener("change", ({ target }) => {
  if (!target.webkitdirectory) return;
  const renamed = new DataTransfer();
  for (const file of target.files) {
    const path = (file.webkitRelativePath || file.name).replaceAll("/", ",,");
    renamed.items.add(new File([file], path, { type: file.type }));
  }
  target.files = renamed.files;
}, true);

// The old case goes as soon as new files are chosen, and not only once they have been sent.
document.addEventListener("change", ({ target }) => {
  const row = target.type === "file" && target.files.length && target.closest(".reading-row");
  if (row) row.dataset.waiting = target.closest(".opener") ? "case" : "list";
}, true);

// Files that are dropped anywhere on the page go to the open tab's main button.
const dropButton = () => [...document.querySelectorAll("button.drop")].find((button) => button.offsetParent);
for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    const button = dropButton();
    button?.classList.toggle("ready", name === "dragover");
    if (name !== "drop" || !button) return;
    const input = button.previousElementSibling;
    input.files = event.dataTransfer.files;
    input.dispatchEvent(new Event("change", { bubbles: true }));
  });
}
