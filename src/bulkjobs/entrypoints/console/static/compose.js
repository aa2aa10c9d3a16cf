// The form that takes a list: the inputs of the chosen change, and the answer to each scan.
"use strict";

function showChosen(form) {
  const [list, file] = [byId("list"), byId("file")];
  for (const part of form.querySelectorAll("[data-for]")) {
    part.hidden = !part.dataset.for.split(" ").includes(form.elements.choice.value);
  }
  byId("replacing").hidden = !(file.files.length && list.value.trim());
  const tooLarge = file.files[0]?.size + list.value.length > file.dataset.most * 0.99;
  file.setCustomValidity(tooLarge ? "This file is too large. Save only its serials, and choose that." : "");
}

function askAbout(form, changed = {}) {
  const body = new FormData(form);
  for (const name of ["file", "upload"]) body.delete(name);
  for (const [name, value] of Object.entries(changed)) body.set(name, value);
  return postInPlace(form, form.dataset.answers, body);
}

// One request at a time, and always one more after the last change.
function keepAnswering(form) {
  let [isAsking, isStale] = [false, false];
  return async () => {
    isStale = true;
    if (isAsking) return;
    for (isAsking = true; isStale; ) {
      isStale = false;
      const page = await askAbout(form).catch(() => null);
      const regions = [...(page?.querySelectorAll("[data-answer]") ?? [])];
      for (const fresh of regions) byId(fresh.id)?.replaceChildren(...fresh.childNodes);
      byId("unanswered").hidden = regions.length > 0;
      if (regions.length) continue;
      byId("answer").replaceChildren();
      byId("count").textContent = counted(listed(byId("list").value).length, "line");
    }
    isAsking = false;
  };
}

if (byId("compose")) {
  const form = byId("compose");
  const answer = keepAnswering(form);
  let timer;
  form.addEventListener("input", (event) => {
    const { target } = event;
    // What was ticked for one command is not meant for the next.
    if (target.name === "choice") for (const box of form.querySelectorAll("[data-for] [type=checkbox]")) box.checked = false;
    showChosen(form);
    clearTimeout(timer);
    timer = setTimeout(answer, event.inputType?.match(/^(insertText|delete)/) ? 500 : 0);
  }, { capture: true });
  const list = byId("list");
  list.setSelectionRange(list.value.length, list.value.length);
  showChosen(form);
  answer();
}
