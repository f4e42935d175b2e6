// Points at the things in a chart, with a mouse, a finger or the keyboard.

/** @typedef {{x: number, y: number}} Point */
/** The places along one row of a chart that have something to show. @typedef {{y: number, xs: number[]}} Row */

class Cursor {
  /** Where the keyboard points. @type {Point | undefined} */
  at;

  /**
   * @param {HTMLElement} chart
   * @param {object} on
   * @param {(x: number, y: number) => Card | undefined} on.point
   * @param {() => Row[]} on.rows
   * @param {(x: number, y: number) => void} [on.click]
   */
  constructor(chart, on) {
    this.chart = chart;
    this.on = on;
    this.ring = add(chart, "div");
    this.ring.className = "ring";
    this.ring.hidden = true;
    chart.addEventListener("pointermove", (event) => {
      if (event.pointerType !== "touch") this.tell(event.buttons ? undefined : pointIn(chart, event));
    });
    // A finger leaves as soon as it is lifted, and its tip must outlast that.
    chart.addEventListener("pointerleave", (event) => event.pointerType === "touch" || this.clear());
    chart.addEventListener("click", (event) => {
      if (!this.chart.dataset.dragged) this.press(pointIn(chart, event));
    });
    chart.addEventListener("blur", () => this.clear());
    chart.addEventListener("keydown", (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey || !this.key(event.key)) return;
      event.preventDefault();
      event.stopImmediatePropagation();
    });
  }

  /** @param {Point} point */
  press(point) {
    this.tell(point);
    this.on.click?.(point.x, point.y);
  }

  /** @param {Point | undefined} point */
  tell(point) {
    const { left, top } = this.chart.getBoundingClientRect();
    showTip(point && this.on.point(point.x, point.y), left + (point?.x ?? 0), top + (point?.y ?? 0));
  }

  clear() {
    this.at = undefined;
    this.ring.hidden = true;
    this.tell(undefined);
  }

  /** Whether the key was the cursor's. Until Up or Down has chosen a row, the others are the view's. @param {string} key */
  key(key) {
    const { at } = this;
    const rows = this.on.rows().filter((row) => row.xs.length > 0);
    const row = rows.findIndex(({ y }) => y === at?.y);
    if (key === "ArrowDown" || key === "ArrowUp") {
      const next = rows[key === "ArrowDown" ? row + 1 : (row < 0 ? rows.length : row) - 1];
      const gap = (/** @type {number} */ x) => Math.abs(x - (at?.x ?? 0));
      if (next) this.move({ x: next.xs.reduce((a, b) => (gap(b) < gap(a) ? b : a)), y: next.y });
    } else if (!at || row < 0) return false;
    else if (key === "ArrowRight") this.move({ ...at, x: rows[row].xs.find((x) => x > at.x) ?? at.x });
    else if (key === "ArrowLeft") this.move({ ...at, x: rows[row].xs.findLast((x) => x < at.x) ?? at.x });
    else if (key === "Enter" || key === " ") this.press(at);
    else if (key === "Escape") this.clear();
    else return false;
    return true;
  }

  /** @param {Point} point */
  move(point) {
    this.at = point;
    Object.assign(this.ring.style, { left: `${point.x}px`, top: `${point.y}px` });
    this.ring.hidden = false;
    this.ring.scrollIntoView({ block: "nearest" });
    this.tell(point);
  }
}
