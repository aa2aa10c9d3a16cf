// The tab keeps each draft whole, under the id in its address. Any other is offered, never applied.
"use strict";

const draftForm = document.querySelector("form[data-draft]");
const draftKey = draftForm && `draft/${draftForm.elements.draft.value}`;
const listed = (text) => text.split("\n").filter((line) => line.trim() && !/^(serial|asset_tag),/.test(line));

// A selection that was only carried into a form is nobody's unfinished work.
function keepDraft(isWorkedOn = kept.get(draftKey)?.isWorkedOn) {
  const own = [...new FormData(draftForm)].filter(([name]) => draftForm.dataset.draft.split(" ").includes(name));
  const { title } = draftForm.dataset;
  try {
    kept.set(draftKey, { fields: Object.fromEntries(own), title, address: document.body.dataset.address, isWorkedOn });
    byId("not-kept").hidden = true;
  } catch {
    kept.remove(draftKey); // or Back would bring an older list
    byId("not-kept").hidden = false;
  }
}

function restoreDraft({ fields }) {
  const early = draftForm.elements.list.value; // scanned before this script had loaded
  for (const name of draftForm.dataset.draft.split(" ")) {
    const control = draftForm.elements[name];
    // A menu that lacks the value would quietly choose another. The server says if it will not do.
    if (control?.options && fields[name] && ![...control.options].some(({ value }) => value === fields[name])) {
      control.add(new Option(fields[name]));
    }
    if (control?.type === "checkbox") control.checked = Boolean(fields[name]);
    else if (control && (fields[name] || name !== "choice")) control.value = fields[name] ?? "";
    if (fields[name]) control?.closest?.("details")?.toggleAttribute("open", true);
  }
  draftForm.elements.list.value = fields.list.replace(/[^\n]$/, "$&\n") + early;
}

function offer(key) {
  const { fields, title, address, isWorkedOn } = kept.get(key);
  if (key === draftKey || !isWorkedOn || !listed(fields.list).length) return;
  const notice = byId("unfinished").content.firstElementChild.cloneNode(true);
  const discard = () => (kept.remove(key), notice.remove());
  const [add, drop] = notice.querySelectorAll("button");
  notice.querySelector("span").textContent = `${title}, with ${counted(listed(fields.list).length, "line")}`;
  notice.querySelector("a").href = address;
  add.hidden = !byId("list") || /[,\t]/.test(fields.list);
  add.addEventListener("click", () => (addToList(fields.list.trim()), discard()));
  drop.addEventListener("click", discard);
  byId("unfinished").after(notice);
}

function addToList(text) {
  const list = draftForm.elements.list;
  list.value = `${list.value.replace(/[^\n,\t]$/, "$&\n")}${text}\n`;
  list.scrollTop = list.scrollHeight;
  list.dispatchEvent(new Event("input", { bubbles: true }));
}

if (made) kept.set(`draft/${made}`, { ledTo: document.body.dataset.address });
if (draftForm) {
  const earlier = draftForm.hasAttribute("data-blank") && kept.get(draftKey);
  if (earlier?.ledTo) {
    byId("confirmed").querySelector("a").href = earlier.ledTo;
    byId("confirmed").hidden = false;
  } else {
    if (earlier) restoreDraft(earlier);
    keepDraft(draftForm.hasAttribute("data-recorded") ? false : undefined);
  }
  draftForm.addEventListener("input", () => keepDraft(true));
  draftForm.addEventListener("submit", () => keepDraft());
  // Sent before the page has loaded, so the preview takes its place in the history.
  if (isReloadedPreview && earlier?.fields) draftForm.requestSubmit();
}
if (byId("unfinished")) kept.keys("draft/").forEach(offer);
