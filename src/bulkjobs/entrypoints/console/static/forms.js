// Help with any form, and with coming back to its page. Each form also works without it.
"use strict";

const byId = (id) => document.getElementById(id);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// What this tab remembers for this user.
const kept = {
  prefix: `bulkjobs/${document.body.dataset.user}/`,
  get: (key) => JSON.parse(sessionStorage.getItem(kept.prefix + key)),
  set: (key, value) => sessionStorage.setItem(kept.prefix + key, JSON.stringify(value)),
  remove: (key) => sessionStorage.removeItem(kept.prefix + key),
  keys: (start) =>
    Object.keys(sessionStorage).filter((key) => key.startsWith(kept.prefix + start)).map((key) => key.slice(kept.prefix.length)),
};

function suggestLocations(datalist) {
  const field = document.querySelector(`[list="${datalist.id}"]`);
  let timer, asked;
  const load = async () => {
    const typed = field.value;
    if (typed === asked) return; // as after a scan that passed through the field
    asked = typed;
    const response = await fetch(`${datalist.dataset.source}?${new URLSearchParams({ containing: typed })}`);
    if (response.ok && !response.redirected && typed === asked) {
      datalist.replaceChildren(...(await response.json()).map((name) => new Option("", name)));
    }
  };
  for (const type of ["focus", "input"]) {
    field.addEventListener(type, () => {
      clearTimeout(timer);
      timer = setTimeout(() => load().catch(() => {}), 120);
    });
  }
}

// The server makes one job of a double click anyway. This spares it the second request.
addEventListener("submit", (event) => {
  const form = event.target;
  if (form.ariaBusy === "true") return event.preventDefault();
  if (event.submitter?.hasAttribute("data-download")) return;
  form.ariaBusy = "true";
  setTimeout(() => (form.ariaBusy = "false"), 10_000);
}, { capture: true });

const made = new URLSearchParams(location.search).get("made");
const isReloadedPreview = history.state === "preview" && performance.getEntriesByType("navigation")[0]?.type === "reload";
// Back or reload on the answer to a form would send that form again, or give the browser's error.
history.replaceState(byId("preview")?.id, "", document.body.dataset.address + location.hash);
// A page from the back/forward cache would offer what may have been done or corrected since.
addEventListener("pageshow", (event) => {
  if (!event.persisted) return;
  history.replaceState(null, "");
  location.reload();
});

const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
for (const field of document.querySelectorAll("[name=zone]")) field.value ||= zone;
for (const label of document.querySelectorAll("[data-zone]")) label.textContent = zone;

byId("sign-out")?.addEventListener("submit", () => sessionStorage.clear());
if (byId("locations")) suggestLocations(byId("locations"));
