// The stretch of time that a chart shows, and the ways to change it.

class View {
  from = 0;
  to = 1;
  whole = { from: 0, to: 1 };
  left = 0;
  right = 1;
  /** Where a drag began. @type {number | undefined} */
  anchor;

  /**
   * @param {HTMLElement} chart
   * @param {Element} controls
   * @param {object} on
   * @param {() => void} on.draw
   * @param {(x: number, y: number) => Card | undefined} on.point
   * @param {() => Row[]} on.rows
   * @param {(x: number, y: number) => void} [on.click]
   * @param {() => number | undefined} on.chosen The time that a zoom keeps in view.
   */
  constructor(chart, controls, on) {
    this.chart = chart;
    this.draw = on.draw;
    this.chosen = on.chosen;
    this.cursor = new Cursor(chart, on);
    this.overlay = add(chart, "div");
    this.overlay.className = "overlay";
    button(controls, "−", () => this.zoom(2), "Zoom out");
    button(controls, "+", () => this.zoom(0.5), "Zoom in");
    button(controls, "‹", () => this.pan(-0.25), "Earlier");
    button(controls, "›", () => this.pan(0.25), "Later");
    button(controls, "All", () => this.show(this.whole.from, this.whole.to));

    chart.addEventListener("pointerdown", (event) => {
      delete chart.dataset.dragged;
      if (event.button !== 0) return;
      this.anchor = pointIn(chart, event).x;
      chart.setPointerCapture(event.pointerId);
    });
    chart.addEventListener("pointermove", (event) => {
      const { x } = pointIn(chart, event);
      this.shade(this.anchor ?? x, x);
    });
    chart.addEventListener("pointerup", (event) => {
      const [{ x }, anchor] = [pointIn(chart, event), this.anchor];
      this.anchor = undefined;
      this.shade(0, 0);
      if (anchor === undefined || Math.abs(x - anchor) < REACH) return;
      chart.dataset.dragged = "true";
      this.show(this.time(Math.min(x, anchor)), this.time(Math.max(x, anchor)));
    });
    chart.addEventListener("pointerleave", () => {
      this.anchor = undefined;
      this.shade(0, 0);
    });
    chart.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    chart.addEventListener("keydown", (event) => this.key(event));
  }

  /** A plain wheel scrolls the page, as it does anywhere. @param {WheelEvent} event */
  wheel(event) {
    if (event.ctrlKey || event.metaKey) this.scale(1.003 ** event.deltaY, this.time(pointIn(this.chart, event).x));
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.pan(event.deltaX / (this.right - this.left));
    else return;
    event.preventDefault();
  }

  /** @param {KeyboardEvent} event */
  key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "+" || event.key === "=") this.zoom(0.5);
    else if (event.key === "-") this.zoom(2);
    else if (event.key === "ArrowLeft") this.pan(-0.1);
    else if (event.key === "ArrowRight") this.pan(0.1);
    else if (event.key === "Escape") this.show(this.whole.from, this.whole.to);
    else return;
    event.preventDefault();
  }

  /** @param {number} from @param {number} to */
  cover(from, to) {
    this.whole = { from, to: Math.max(to, from + 10 * MS) };
    Object.assign(this, this.whole);
  }

  /** @param {number} from @param {number} to */
  show(from, to) {
    const length = Math.min(Math.max(to - from, 10 * MS), this.whole.to - this.whole.from);
    this.from = Math.min(Math.max((from + to - length) / 2, this.whole.from), this.whole.to - length);
    this.to = this.from + length;
    this.cursor.clear();
    this.draw();
  }

  /** Zooms in on the cursor, or on what was chosen unless the reader has moved away from it. @param {number} factor */
  zoom(factor) {
    const { at } = this.cursor;
    const wanted = at && at.x >= this.left ? this.time(at.x) : this.chosen();
    const middle = wanted !== undefined && this.holds(wanted) ? wanted : (this.from + this.to) / 2;
    const half = ((this.to - this.from) * factor) / 2;
    this.show(middle - half, middle + half);
  }

  /** @param {number} factor @param {number} around The time that stays where it is. */
  scale(factor, around) {
    this.show(around - (around - this.from) * factor, around + (this.to - around) * factor);
  }

  /** @param {number} share */
  pan(share) {
    const by = (this.to - this.from) * share;
    this.show(this.from + by, this.to + by);
  }

  /** Begins a new picture, with room on its left for names. @param {number} gutter @param {number} height */
  picture(gutter, height) {
    [this.left, this.right] = [gutter, Math.max(this.chart.clientWidth - 4, gutter + 1)];
    this.chart.dataset.shown = `${Math.round(this.from)} ${Math.round(this.to)}`;
    return freshPicture(this.chart, height);
  }

  /** The place of a time, held within the plot. @param {number} time */
  x(time) {
    const share = (time - this.from) / (this.to - this.from);
    return this.left + Math.min(Math.max(share, 0), 1) * (this.right - this.left);
  }

  /** @param {number} x */
  time(x) {
    return this.from + Math.min(Math.max((x - this.left) / (this.right - this.left), 0), 1) * (this.to - this.from);
  }

  /** Whether any of a stretch is in view. @param {number} from */
  holds(from, to = from) {
    return to >= this.from && from <= this.to;
  }

  /**
   * Draws as much of a stretch as is in view, at least `narrowest` wide.
   * @param {Element} picture @param {string} classes @param {number} from @param {number} to @param {number} y @param {number} height
   */
  stretch(picture, classes, from, to, y, height, narrowest = 0) {
    if (!this.holds(from, to) || height <= 0) return;
    const width = this.x(to) - this.x(from);
    box(picture, classes, this.x(from) - Math.max(narrowest - width, 0) / 2, y, Math.max(width, narrowest), height);
  }

  /**
   * As `stretch`, for one of a row of bars.
   * @param {Element} picture
   * @param {string} classes
   * @param {number} from
   * @param {number} to
   * @param {number} bottom
   * @param {number} height
   */
  column(picture, classes, from, to, bottom, height) {
    const gap = this.x(to) - this.x(from) > 4 ? (this.to - this.from) / (this.right - this.left) : 0;
    this.stretch(picture, `fill ${classes}`, from, to - gap, bottom - height, height, 1.5);
  }

  /** @param {number} a @param {number} b */
  shade(a, b) {
    const [from, to] = [Math.max(Math.min(a, b), this.left), Math.min(Math.max(a, b), this.right)];
    this.overlay.style.left = `${from}px`;
    this.overlay.style.width = `${to < from ? 0 : to - from + 1}px`;
  }
}
