// A scanner is a keyboard that types in a burst and presses Enter. Wherever the focus is, its
// text joins the list, the control under it is put back as it was, and nothing is submitted.
"use strict";

const FAST = 50; // milliseconds between keys, which no person keeps up
const PAUSE = 300; // between a person's last key and a scan's first, or between two scans
const SHORTEST = 3;

const takesText = (control) =>
  control.matches("textarea, input:not([type=checkbox], [type=radio], [type=file])");
const textOf = (keys) => keys.map(({ key }) => key).join("").trim();

// Of the keys since the last pause, those of a scan that ended at this time.
function burstIn(keys, endedAt) {
  const gaps = keys.map(({ at }, n) => (keys[n + 1]?.at ?? endedAt) - at);
  const first = gaps.findIndex((gap, n) => gap <= FAST && gaps[n + 1] <= FAST);
  const start = first > 2 ? first : 0; // a scanner's first keys can straggle
  const sorted = gaps.slice(start).sort((a, b) => a - b);
  return sorted.length >= SHORTEST && sorted[sorted.length >> 1] <= FAST ? keys.slice(start) : null;
}

function takeScan(text) {
  const list = draftForm.elements.list;
  // Where each row takes a tag, the scan after a serial is that device's tag.
  if (draftForm.hasAttribute("data-pairs")) {
    if (!text.includes(",")) list.value = list.value.replace(/(^|\n)([^\n,\t]+)\n$/, "$1$2,");
  }
  addToList(text);
  if (!byId("scanned-since")) return;
  byId("scanned-since").hidden = false;
  for (const button of draftForm.querySelectorAll("[value=confirm]")) button.disabled = true;
}

function takeBack(keys) {
  const { control, before } = keys[0];
  if (takesText(control)) control.value = before;
  takeScan(textOf(keys));
}

// A slow scanner types like a person, so only the inventory can tell the two apart.
async function takeIfKnown(keys) {
  const [{ control }, text] = [keys[0], textOf(keys)];
  const page = await askAbout(draftForm, { list: text }).catch(() => null);
  if (!page?.querySelector("#answer .scan:not(.bad)") || !control.value.includes(text)) return;
  control.value = control.value.replace(text, "");
  takeScan(text);
}

function listenForScans(list) {
  let [keys, scannedAt] = [[], -Infinity];

  const press = (event) => {
    let control = event.target;
    if (!takesText(control)) {
      if (event.key === " " && !keys.length) return;
      if (list) {
        list.value = list.value.replace(/[^\n,\t]$/, "$&\n");
        list.setSelectionRange(list.value.length, list.value.length);
        list.focus({ preventScroll: true });
        control = list;
      } else {
        event.preventDefault();
      }
    }
    keys.push({ key: event.key, at: event.timeStamp, control, before: control.value });
  };

  const finish = (event) => {
    const [{ target, key, timeStamp }, typed] = [event, keys];
    const isLoose = key === "Enter" && typed.length && !takesText(typed[0].control);
    const scan = isLoose ? typed : burstIn(typed, timeStamp);
    keys = [];
    if (scan || timeStamp - scannedAt < 2 * FAST) {
      event.preventDefault(); // some scanners end with two of them
      if (!scan) return;
      scannedAt = timeStamp;
      takeBack(scan);
    } else if (key === "Enter" && list && target !== list && draftForm.contains(target)) {
      if (target.matches("input:not([type=file])")) event.preventDefault();
      if (textOf(typed).length > SHORTEST + 1) takeIfKnown(typed);
    }
  };

  addEventListener("keydown", (event) => {
    if (event.timeStamp - keys.at(-1)?.at > PAUSE) keys = [];
    const isShortcut = event.metaKey || (event.ctrlKey && !event.altKey);
    if (event.key === "Enter" || event.key === "Tab") finish(event);
    else if (event.key?.length === 1 && !isShortcut && !event.repeat) press(event);
    else if (!["Shift", "CapsLock", "AltGraph", "Alt", "Control"].includes(event.key)) keys = [];
  }, { capture: true });
  addEventListener("focusin", () => (keys = keys.at(-1)?.control === document.activeElement ? keys : []));
}

if (draftForm) listenForScans(byId("list"));
