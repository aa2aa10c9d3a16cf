// Times in the reader's zone, and pages that keep themselves up to date.
"use strict";

const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]];
const DAY_AND_TIME = { year: "numeric", month: "short", day: "numeric", hour: "numeric", minute: "2-digit" };
const SHORT = new Intl.DateTimeFormat(undefined, DAY_AND_TIME);
const ZONED = new Intl.DateTimeFormat(undefined, { ...DAY_AND_TIME, timeZoneName: "short" });

function age(time, style) {
  const seconds = (time - Date.now()) / 1000;
  const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? [];
  return unit ? new Intl.RelativeTimeFormat("en", { style }).format(Math.trunc(seconds / size), unit) : "just now";
}

function localiseTimes() {
  const styles = { short: SHORT.format, zoned: ZONED.format, age, brief: (time) => age(time, "narrow") };
  for (const element of document.querySelectorAll("time")) {
    const time = new Date(element.dateTime);
    const text = styles[element.dataset.style](time);
    element.title = ZONED.format(time);
    if (element.textContent !== text) element.textContent = text;
  }
}

async function fetchPage(address, options) {
  const response = await fetch(address, options);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

// Sent with a stale token, a form does nothing, and comes back with a good one.
async function postInPlace(form, address, body) {
  const post = () => {
    body.set("csrf", form.elements.csrf.value);
    return fetchPage(address, { method: "POST", body });
  };
  const page = await post();
  const held = page.getElementById("held");
  if (!held || !page.querySelector("[data-code=forbidden]")) return page;
  form.elements.csrf.value = held.querySelector("[name=csrf]").value;
  return post();
}

function announce(text) {
  const announcer = document.getElementById("announcer");
  if (text && announcer.textContent !== text) announcer.textContent = text;
}

const served = new Map([...document.querySelectorAll("[data-live]")].map((region) => [region.id, region.outerHTML]));

// Returns whether the region had changed. The keyboard's place in it, and what was open, are kept.
function renew(fresh) {
  if (served.get(fresh.id) === fresh.outerHTML) return false;
  served.set(fresh.id, fresh.outerHTML);
  const stale = document.getElementById(fresh.id);
  const identity = (control) =>
    control.getAttribute("href") ?? (control.form?.action ?? control.closest("tr")?.cells[0].textContent);
  const twin = (control) =>
    [...fresh.querySelectorAll(control.tagName)].find((each) => identity(each) === identity(control));
  const focused = stale.contains(document.activeElement) && twin(document.activeElement);
  for (const details of stale.querySelectorAll("details[open]")) twin(details)?.toggleAttribute("open", true);
  stale.replaceWith(fresh);
  if (focused) focused.focus({ preventScroll: true });
  announce(fresh.dataset.announce);
  return true;
}

function sayStale(isStale) {
  document.getElementById("stale")?.remove();
  if (!isStale) return;
  const notice = Object.assign(document.createElement("p"), { id: "stale", className: "notice warn" });
  notice.textContent = "This page is not up to date: the server cannot be reached, or your sign-in has ended. Jobs go on without it.";
  document.querySelector(".heading").after(notice);
  announce(notice.textContent);
}

// A click is lost if its button is replaced between press and release.
let pressing = false;
for (const type of ["pointerdown", "pointerup", "pointercancel"]) {
  addEventListener(type, () => (pressing = type === "pointerdown"));
}

// Quickly while things change, and ever more slowly while they do not.
async function follow() {
  let pause = 300;
  for (let source; (source = document.querySelector("[data-refresh]")); ) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (document.hidden) continue;
    const page = await fetchPage(source.dataset.refresh).catch(() => null);
    const isOurs = page?.body.dataset.user === document.body.dataset.user;
    const regions = isOurs ? [...page.querySelectorAll("[data-live]")] : [];
    sayStale(!regions.length);
    const changed = pressing || regions.map(renew).includes(true);
    pause = changed ? 700 : Math.min(pause * 1.5, 8000);
    localiseTimes();
  }
}

localiseTimes();
follow();
