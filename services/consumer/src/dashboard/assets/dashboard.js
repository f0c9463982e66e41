// What the dashboard gains from a script: it follows the view, and the chart names the day under the pointer.

const POLL_MS = 1000;
/** Longer than the dashboard itself waits for the other services. */
const PATIENCE_MS = 6000;
const DAY_MS = 86_400_000;

// The chart

/** @typedef {{day: number, y: string, close: string, notes: string}} Point */

/** The day last pointed at, counted from 1970. It survives an update. @type {number | undefined} */
let chosenDay;

function readChart() {
  const data = document.getElementById("chart")?.dataset;
  if (!data?.points) return undefined;
  /** @type {Point[]} */
  const points = data.points.split(";").map((point) => {
    const [day, y, close, notes] = point.split("|");
    return { day: Number(day), y, close, notes };
  });
  const first = Number(data.first);
  const last = Number(data.last);
  const margin = Number(data.margin);
  return { points, first, last, margin, dayWidth: (100 - 2 * margin) / Math.max(1, last - first) };
}

let chart = readChart();

function showChosenDay() {
  const readout = document.getElementById("readout");
  const cursor = document.getElementById("cursor");
  if (!chart || !readout || !cursor) return;
  let text = "Point at the chart, or tap it, for a day's exact close.";
  if (chosenDay !== undefined) {
    const day = Math.max(chart.first, Math.min(chart.last, chosenDay));
    // A day without movements carries the close of the last one before it.
    const point = chart.points.filter((point) => point.day <= day).at(-1) ?? chart.points[0];
    cursor.setAttribute("cx", `${chart.margin + (day - chart.first) * chart.dayWidth}%`);
    cursor.setAttribute("cy", point.y);
    cursor.setAttribute("visibility", "visible");
    const date = new Date(day * DAY_MS).toISOString().slice(0, 10);
    text = `${date}: close ${point.close}${point.day === day ? point.notes : " · carried"}`;
  }
  if (readout.textContent !== text) readout.textContent = text;
}

/** @param {Event} event */
function chartUnder(event) {
  return event.target instanceof Element ? event.target.closest("#chart") : null;
}

/** @param {PointerEvent} event */
function point(event) {
  const box = chartUnder(event)?.getBoundingClientRect();
  if (!chart || !box) return;
  const x = ((event.clientX - box.left) / box.width) * 100;
  const day = chart.first + (x - chart.margin) / (chart.dayWidth || 1);
  // Where a day is narrower than a few pixels, the pointer could never hit one with movements.
  const reach = 4 / ((box.width * chart.dayWidth) / 100);
  const nearest = chart.points.reduce((best, it) => (Math.abs(it.day - day) < Math.abs(best.day - day) ? it : best));
  chosenDay = Math.abs(nearest.day - day) < reach ? nearest.day : Math.round(day);
  showChosenDay();
}

/** @param {KeyboardEvent} event */
function step(event) {
  if (!chart || !chartUnder(event)) return;
  const days = chart.points.slice(1).map((point) => point.day);
  const from = chosenDay ?? Infinity;
  /** @type {Record<string, number | undefined>} */
  const moves = {
    ArrowLeft: days.filter((day) => day < from).at(-1) ?? days[0],
    ArrowRight: days.find((day) => day > from) ?? days.at(-1),
    Home: days[0],
    End: days.at(-1),
  };
  if (!(event.key in moves)) return;
  event.preventDefault();
  chosenDay = moves[event.key];
  showChosenDay();
}

// Live updates

/** What tells a node from its siblings. @param {Node} node */
function identity(node) {
  const key = node instanceof Element ? node.id || node.getAttribute("data-key") : null;
  return `${node.nodeName} ${key ?? ""}`;
}

/**
 * Makes `old` like `fresh`, and touches only what differs. So the selection, the focus and the scrolling stay.
 * @param {Node} old
 * @param {Node} fresh
 */
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element && fresh instanceof Element)) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.hasAttribute("data-script")) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  patchChildren(old, fresh);
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function patchChildren(old, fresh) {
  const wanted = new Set([...fresh.childNodes].map(identity));
  for (const child of [...old.childNodes]) {
    if (!wanted.has(identity(child))) child.remove();
  }
  let next = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    if (next && identity(next) === identity(child)) {
      patch(next, child);
      next = next.nextSibling;
    } else {
      old.insertBefore(child, next);
    }
  }
  while (next) {
    const surplus = next;
    next = next.nextSibling;
    surplus.remove();
  }
}

/** While the pointer is down nothing moves, or the click would land elsewhere. */
let isPointerDown = false;

/** @param {string} url */
async function read(url) {
  const response = await fetch(url, { signal: AbortSignal.timeout(PATIENCE_MS) });
  // A page with a form keeps what was typed into it.
  if (response.status === 401 && document.querySelector("[data-live]")) location.reload();
  if (!response.ok) throw new Error(response.statusText);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

/** @param {HTMLElement} position */
async function update(position) {
  let fresh = await read(position.dataset.url ?? "");
  const hasMoved = fresh.getElementById("position")?.dataset.pulse !== position.dataset.pulse;
  if (hasMoved && document.querySelector("[data-live]")) fresh = await read(location.href);
  if (isPointerDown) return;

  for (const part of fresh.querySelectorAll("#warnings, #position, [data-live]")) {
    const old = document.getElementById(part.id);
    if (!old) return location.reload();
    patch(old, part);
  }
  if (hasMoved) chart = readChart();
  showChosenDay();
}

/** @param {HTMLElement} position */
async function follow(position) {
  let isAnswering = true;
  try {
    if (!document.hidden) await update(position);
  } catch {
    isAnswering = false;
  }
  document.getElementById("offline")?.toggleAttribute("hidden", isAnswering);
  setTimeout(follow, POLL_MS, position);
}

addEventListener("pointermove", point);
addEventListener("pointerdown", point);
addEventListener("keydown", step);
addEventListener("pointerdown", (event) => (isPointerDown = event.button === 0));
for (const end of ["pointerup", "pointercancel", "blur"]) addEventListener(end, () => (isPointerDown = false));

showChosenDay();
const position = document.getElementById("position");
if (position) setTimeout(follow, POLL_MS, position);
