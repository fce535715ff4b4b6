// A reading room is dark, whatever the browser prefers.
const keepDark = () => document.body.classList.toggle("dark", true);
new MutationObserver(keepDark).observe(document.body, { attributes: true });
keepDark();

// Gradio uploads a folder's files by their bare names, which would mix up patients whose files are
// named alike. Carry the path in the name; UPLOADED_SLASH in imaging/gather/collect.py undoes this.
const namedBy = (path, file) => new File([file], path.replaceAll("/", ",,"), { type: file.type });
const byName = (one, other) => one.name.localeCompare(other.name, "en", { numeric: true });

document.addEventListener("change", ({ target }) => {
  if (!target.webkitdirectory) return;
  const renamed = new DataTransfer();
  const files = [...target.files].map((file) => namedBy(file.webkitRelativePath || file.name, file));
  for (const file of files.sort(byName)) renamed.items.add(file);
  target.files = renamed.files;
}, true);

// The old case goes as soon as new files are chosen, and not only once they have been sent.
document.addEventListener("change", ({ target }) => {
  const row = target.type === "file" && target.files.length && target.closest(".reading-row");
  if (row) row.dataset.waiting = target.closest(".opener") ? "case" : "list";
}, true);

// A key that is typed in a field or a menu belongs to it.
const breastcadIsTyping = (target) => target.matches?.(
  "textarea, select, input:not([type=radio], [type=checkbox], [type=range])",
);

// A dropped folder's files, named by their paths as above.
async function filesIn(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return [namedBy(entry.fullPath.slice(1), file)];
  }
  const [reader, files] = [entry.createReader(), []];
  for (;;) { // a folder is listed some entries at a time
    const entries = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!entries.length) return files.sort(byName);
    files.push(...(await Promise.all(entries.map(filesIn))).flat());
  }
}

// Files go to the button that they are dropped on, or else to the open tab's main button, which
// a report or a comparison may be covering.
function dropButton({ target }) {
  const under = target.closest?.("input[type=file]:not([webkitdirectory]) + button");
  const row = [...document.querySelectorAll(".reading-row")].find((each) => each.offsetParent);
  return under ?? row?.querySelector("button.drop");
}

async function dropOn(button, { items }) {
  if (!button) return breastcadAlert("This page takes no files, so nothing was added.", "Reload");
  const given = [...items].map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const dropped = new DataTransfer();
  try {
    for (const [entry, file] of given) {
      for (const each of entry?.isDirectory ? await filesIn(entry) : [file]) if (each) dropped.items.add(each);
    }
  } catch {
    return breastcadAlert("That folder could not be opened, so nothing was added.", "Reload");
  }
  if (!dropped.files.length) return breastcadAlert("That folder is empty.", "Reload");
  button.previousElementSibling.files = dropped.files;
  button.previousElementSibling.dispatchEvent(new Event("change", { bubbles: true }));
}

for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    event.stopPropagation();
    const button = dropButton(event);
    document.querySelector("button.ready")?.classList.remove("ready");
    button?.classList.toggle("ready", name === "dragover");
    if (name === "drop") dropOn(button, event.dataTransfer);
  }, true);
}
