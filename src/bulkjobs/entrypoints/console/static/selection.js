// Ticks that last across the pages of a list, under the id in its address.
"use strict";

function helpSelect(form) {
  const boxes = [...form.querySelectorAll("[type=checkbox][name=serial]")];
  const [thisPage, everyPage] = [byId("this-page"), form.elements.all];
  const { ticks, filter, matching, hasMore } = form.dataset;
  const earlier = ticks && kept.get(`ticks/${ticks}`);
  // With `isAll`, the named ones are left out. "All" of one search says nothing of the next.
  const isUsable = earlier && (!earlier.isAll || earlier.filter === filter);
  let isAll = Boolean(isUsable && earlier.isAll && everyPage);
  const named = new Set(isUsable ? earlier.named : boxes.filter((box) => box.checked).map((box) => box.value));

  const show = () => {
    for (const box of boxes) box.checked = named.has(box.value) !== isAll;
    const here = boxes.filter((box) => box.checked).length;
    thisPage.checked = here === boxes.length;
    thisPage.indeterminate = here > 0 && !thisPage.checked;
    if (!ticks) return;
    const count = isAll ? Math.max(matching - named.size, 0) : named.size;
    const isAny = count > 0 || Boolean(isAll && hasMore);
    const many = `${count.toLocaleString("en")}${isAll && hasMore ? "+" : ""}`;
    const aside = isAll ? named.size && `all but ${named.size}` : count > here && `${count - here} not on this page`;
    if (everyPage) everyPage.checked = isAll;
    form.elements.others.value = [...named].join("\n");
    byId("selected").value = `${many} selected${aside ? ` (${aside})` : ""}`;
    byId("untick").hidden = !isAny;
    for (const button of form.querySelectorAll("[name=then]")) button.disabled = !isAny;
    for (const label of document.querySelectorAll("[data-of-selected]")) label.textContent = isAny ? `of ${many}` : "";
    kept.set(`ticks/${ticks}`, { isAll, named: [...named], filter });
  };
  const startOver = (all) => ((isAll = all), named.clear(), show());

  form.addEventListener("change", ({ target }) => {
    if (target === everyPage) return startOver(target.checked);
    for (const box of boxes.filter((box) => target === box || target === thisPage)) {
      named[target.checked === isAll ? "delete" : "add"](box.value);
    }
    show();
  });
  byId("untick")?.addEventListener("click", () => startOver(false));
  show();
}

if (byId("this-page")) helpSelect(byId("selection"));
