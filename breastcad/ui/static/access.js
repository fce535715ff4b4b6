// This browser's secrets. Where it allows no storage, as in some frames, they last as long as the page.
const breastcadSecrets = (() => {
  const fresh = () => crypto.getRandomValues(new Uint32Array(6)).join("-");
  let kept = {};
  try {
    localStorage.breastcadToken ??= fresh();
    kept = localStorage;
  } catch {}
  kept.breastcadToken ??= fresh(); // makes a guest's lists their own
  kept.breastcadTicket ??= fresh(); // makes their downloads their own

  // The key comes in the link that the app prints. Unlike a cookie, storage is closed to other ports.
  const address = new URL(location);
  const key = address.searchParams.get("key");
  if (key) {
    kept.breastcadKey = key;
    address.searchParams.delete("key");
    history.replaceState(null, "", address);
  }
  return kept;
})();

function breastcadToken() {
  const { breastcadToken: token, breastcadTicket: ticket, breastcadKey: key = "" } = breastcadSecrets;
  return `${token} ${ticket} ${key}`;
}

// What the page says when the server has not taken an action. It goes when the next one is taken.
function breastcadAlert(words, button) {
  document.querySelector("#breastcad-alert")?.remove();
  if (!words) return;
  const alert = Object.assign(document.createElement("div"), { id: "breastcad-alert", role: "alert" });
  const reload = { textContent: button, onclick: () => location.reload() };
  alert.append(words, Object.assign(document.createElement("button"), reload));
  document.body.append(alert);
}

// It is hidden as soon as new files are chosen, and these will never come.
const showOldCase = () => document.querySelectorAll("[data-waiting]").forEach((row) => delete row.dataset.waiting);

// Gradio says nothing when one of our controls' events is turned away, or never arrives. Once it
// has lost the server it sends none, and asks for `app_id` until it can reload.
const plainFetch = window.fetch.bind(window);
window.fetch = async (resource, ...rest) => {
  const address = String(resource.url ?? resource);
  if (!/\/(queue\/join|upload|app_id)(\?|$)/.test(address)) return plainFetch(resource, ...rest);
  const unsaved = "Nothing that you do now is saved; what the page shows as recorded is kept.";
  const answer = await plainFetch(resource, ...rest).catch((error) => {
    breastcadAlert(`BreastCAD can't be reached. ${unsaved}`, "Reload");
    showOldCase();
    throw error;
  });
  if (answer.status === 401) breastcadAlert(`You have been signed out. ${unsaved}`, "Sign in again");
  else if (answer.ok) breastcadAlert("");
  else if (address.includes("/upload")) breastcadAlert(await answer.clone().text(), "Reload");
  if (!answer.ok) showOldCase();
  return answer;
};

// A click fetches the file with the ticket, since a page in a frame may have no cookies. The cookie
// serves "Save link as".
try {
  document.cookie = `breastcad-ticket-${location.port}=${breastcadSecrets.breastcadTicket}; SameSite=Strict`;
} catch {}
document.addEventListener("click", async (event) => {
  const link = event.target.closest?.(".downloads a[href]");
  if (!link) return;
  event.preventDefault();
  try {
    const headers = { "breastcad-ticket": breastcadSecrets.breastcadTicket };
    const answer = await fetch(link.href, { headers });
    if (!answer.ok) return breastcadAlert(await answer.text(), "Reload");
    const href = URL.createObjectURL(await answer.blob());
    Object.assign(document.createElement("a"), { href, download: link.download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  } catch {
    breastcadAlert("BreastCAD can't be reached.", "Reload");
  }
}, true);
