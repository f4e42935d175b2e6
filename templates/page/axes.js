// Scales, and the lines and labels that show them.

/** @typedef {{top: number, bottom: number}} Panel */

/** The least of 1, 2, 5, 10 and so on that is no less than `number`. @param {number} number */
function roundUp(number) {
  const power = 10 ** Math.floor(Math.log10(number));
  return power * ([1, 2, 5].find((step) => step * power >= number) ?? 10);
}

/** @param {Element} picture @param {View} view @param {Panel} panel @param {boolean} signed */
function timeAxis(picture, view, panel, signed) {
  const step = roundUp(((view.to - view.from) * 64) / (view.right - view.left));
  const decimals = Math.max(0, 6 - Math.floor(Math.log10(step)));
  for (let time = Math.ceil(view.from / step) * step; time <= view.to; time += step) {
    const sign = time < 0 ? "−" : signed && time > 0 ? "+" : "";
    const x = Math.round(view.x(time)) + 0.5;
    rule(picture, "guide", x, panel.bottom, x, panel.bottom + 4);
    if (x > view.right - 8) continue;
    label(picture, "middle", x, panel.bottom + 13, `${sign}${(Math.abs(time) / SECOND).toFixed(decimals)} s`);
  }
}

/** @param {Element} picture @param {View} view @param {number} y @param {string} text */
function level(picture, view, y, text) {
  rule(picture, "grid", view.left, Math.round(y) + 0.5, view.right, Math.round(y) + 0.5);
  label(picture, "end", view.left - 8, y, text);
}

/**
 * Draws an axis from zero, and returns the height of a count on it. No count but zero is too small to see.
 * @param {Element} picture @param {View} view @param {Panel} panel @param {number} largest
 */
function countAxis(picture, view, panel, largest) {
  const room = panel.bottom - panel.top;
  const step = Math.max(1, roundUp((Math.max(largest, 1) * 24) / room));
  const top = Math.max(largest * 1.05, step);
  for (let number = 0; number <= top; number += step) {
    level(picture, view, panel.bottom - (room * number) / top, count(number));
  }
  return (/** @type {number} */ number) => (number > 0 ? Math.max(3, (room * number) / top) : 0);
}

/** The powers of ten on either side of some latencies. @param {number[]} latencies */
function decades(latencies) {
  const powers = (latencies.length > 0 ? latencies : [MS]).map((latency) => Math.log10(Math.max(latency, 1)));
  const low = Math.floor(least(powers));
  return { low, high: Math.max(low + 1, Math.ceil(most(powers))) };
}

/**
 * Draws a logarithmic axis, and returns the place of a latency on it.
 * @param {Element} picture @param {View} view @param {Panel} panel @param {number[]} latencies
 */
function latencyAxis(picture, view, panel, latencies) {
  const { low, high } = decades(latencies);
  const decade = (panel.bottom - panel.top) / (high - low);
  const y = (/** @type {number} */ latency) => panel.bottom - (Math.log10(Math.max(latency, 1)) - low) * decade;
  for (let power = high; power >= low; power -= Math.ceil(15 / decade)) {
    level(picture, view, y(10 ** power), lasting(10 ** power));
  }
  return y;
}

/**
 * A line that breaks where a point is missing. A point alone shows as a dot.
 * @param {Element} picture @param {string} classes @param {([number, number] | null)[]} points
 */
function curve(picture, classes, points) {
  const steps = points.map((point, index) => (!point ? "" : points[index - 1] ? `L${point}` : `M${point}h0`));
  shape(picture, "path", `stroke ${classes}`, { d: steps.join("") });
}
