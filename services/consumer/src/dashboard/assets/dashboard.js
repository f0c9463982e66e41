// What the dashboard gains from a script: it follows the view, and the chart names the day under the pointer.

const POLL_MS = 1000;

/** @typedef {{x: number, y: string, text: string}} Point */

/** The day last pointed at, which survives an update. */
let chosen = -1;

function wireChart() {
  const chart = document.getElementById("chart");
  const readout = document.querySelector(".readout");
  const cursor = document.querySelector(".cursor");
  if (!chart?.dataset.points || !readout || !cursor) return;

  /** @type {Point[]} */
  const points = chart.dataset.points.split(";").map((point) => {
    const [x, y, text] = point.split("|");
    return { x: Number(x), y, text };
  });

  /** @param {number} index */
  const show = (index) => {
    chosen = Math.max(0, Math.min(points.length - 1, index));
    const { x, y, text } = points[chosen];
    cursor.setAttribute("cx", `${x}%`);
    cursor.setAttribute("cy", y);
    cursor.setAttribute("visibility", "visible");
    readout.textContent = text;
  };

  /** @param {PointerEvent} event */
  const showNearest = (event) => {
    const box = chart.getBoundingClientRect();
    const x = ((event.clientX - box.left) / box.width) * 100;
    show(points.reduce((best, point, index) => (Math.abs(point.x - x) < Math.abs(points[best].x - x) ? index : best), 0));
  };

  chart.addEventListener("pointermove", showNearest);
  chart.addEventListener("pointerdown", showNearest);
  chart.addEventListener("keydown", (event) => {
    const from = chosen < 0 ? points.length : chosen;
    /** @type {Record<string, number>} */
    const moves = { ArrowLeft: from - 1, ArrowRight: from + 1, Home: 0, End: points.length };
    if (event.key in moves) {
      event.preventDefault();
      show(moves[event.key]);
    }
  });
  if (chosen >= 0) show(chosen);
  else readout.textContent = "Point at the chart, or tap it, for a day's exact close.";
}

/**
 * Swaps in the parts that have changed. The search box is not among them, and the focus stays where it was.
 * @param {Document} fresh
 */
function update(fresh) {
  const parts = [...fresh.querySelectorAll("[data-live]")];
  if (parts.some((part) => !document.getElementById(part.id))) return location.reload();
  for (const part of parts) {
    const old = document.getElementById(part.id);
    if (!old || old.isEqualNode(part)) continue;
    const focused = old.contains(document.activeElement) ? document.activeElement : null;
    old.replaceWith(part);
    const name = (/** @type {Element} */ element) => element.id || element.getAttribute("href");
    const twin = focused && [...part.querySelectorAll("a, #chart")].find((element) => name(element) === name(focused));
    if (twin instanceof HTMLElement || twin instanceof SVGElement) twin.focus({ preventScroll: true });
  }
  document.body.dataset.pulse = fresh.body.dataset.pulse;
  wireChart();
}

/** @param {string} url */
async function read(url) {
  const response = await fetch(url);
  if (response.status === 401) location.reload();
  if (!response.ok) throw new Error(response.statusText);
  return response.text();
}

/** @param {string} pulseUrl */
async function follow(pulseUrl) {
  let reachable = true;
  try {
    if (!document.hidden && (await read(pulseUrl)) !== document.body.dataset.pulse) {
      update(new DOMParser().parseFromString(await read(location.href), "text/html"));
    }
  } catch {
    reachable = false;
  }
  document.getElementById("offline")?.toggleAttribute("hidden", reachable);
  setTimeout(follow, POLL_MS, pulseUrl);
}

wireChart();
if (document.body.dataset.pulseUrl) setTimeout(follow, POLL_MS, document.body.dataset.pulseUrl);
