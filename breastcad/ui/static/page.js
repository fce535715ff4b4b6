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

// Without a login, this token is what makes a reader's lists their own. Where the browser allows no
// storage, as in some frames, it lasts as long as the page.
function breastcadToken() {
  const fresh = crypto.getRandomValues(new Uint32Array(6)).join("-");
  try {
    return (localStorage.breastcadToken ??= fresh);
  } catch {
    return fresh;
  }
}
