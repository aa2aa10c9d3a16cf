// The import is sent in place, so that the file stays chosen after its dry run.
"use strict";

function helpImport(form) {
  const report = byId("report");
  let tried; // what the report on show is about, and so all that its button can import
  let offered; // that report, to press again after signing in
  let isImporting = false;

  const say = (id) => report.replaceChildren(byId(id).content.cloneNode(true));
  const send = (body) => postInPlace(form, form.action, body).catch(() => null);
  const show = (page, otherwise) => {
    const parts = page?.getElementById("report")?.children ?? page?.querySelectorAll("main > .notice[role=alert], #held > a");
    // An outage can come between the commit and its answer.
    if (parts?.length && !(isImporting && page.querySelector("[data-code=unavailable]"))) report.replaceChildren(...parts);
    else say(otherwise);
    form.ariaBusy = "false";
    report.focus();
  };

  async function dryRun() {
    const body = (tried = new FormData(form));
    say("reading");
    const page = await send(body);
    if (tried !== body) return;
    show(page, "not-read");
    offered = [...report.children];
  }

  async function confirm(body) {
    body.set("step", "import");
    body.set("confirm", form.elements.confirm.value);
    form.inert = isImporting = true;
    say("importing");
    show(await send(body), "not-known");
    if (report.querySelector("[data-code=unauthenticated]")) report.append(...offered);
    form.inert = isImporting = false;
  }

  form.addEventListener("input", () => {
    tried = null;
    form.ariaBusy = "false";
    report.replaceChildren();
  });
  form.addEventListener("submit", (event) => {
    if (event.defaultPrevented) return;
    event.preventDefault();
    if (event.submitter?.name === "allow_moves") byId("allow_moves").checked = true;
    if (event.submitter?.value === "import") confirm(tried);
    else dryRun();
  });
}

if (byId("import")) helpImport(byId("import"));
