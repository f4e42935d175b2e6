// The whole run: its steps, its traffic, and a lane for each pod.

const LANES_A_PAGE = 20;
const STEPS_PANEL = { top: 0, bottom: 20 };
const RATE_PANEL = { top: 32, bottom: 88 };
const SLOWEST_PANEL = { top: 106, bottom: 152 };
const LANES_TOP = 164;

/**
 * The buckets in view, merged until each is wide enough to see. A merged one keeps every failure and the slowest.
 * @param {View} view
 */
function bucketsIn(view) {
  const { width, buckets } = data.timeline;
  const requestsEach = sum(buckets.map(([ok, failed]) => ok + failed)) / buckets.length;
  const inView = (view.to - view.from) / width;
  // With only a few requests in each, a steady rate would look jagged.
  const wanted = Math.max((4 * inView) / (view.right - view.left), Math.min(20 / requestsEach, inView / 100), 1);
  const merge = roundUp(wanted);
  const merged = [];
  for (let index = Math.floor(view.from / width / merge) * merge; index * width < view.to; index += merge) {
    const part = buckets.slice(Math.max(index, 0), index + merge);
    const [ok, failed, unsent] = [0, 1, 2].map((field) => sum(part.map((bucket) => bucket[field])));
    const slowest = most(part.map((bucket) => bucket[3]));
    merged.push({ from: index * width, to: (index + merge) * width, ok, failed, unsent, slowest });
  }
  return merged;
}

class Timeline {
  lanes = allLanes();
  /** The lanes of this page. @type {Lane[]} */
  shown = [];
  /** @type {ReturnType<typeof bucketsIn>} */
  buckets = [];
  page = 0;
  /** @type {Mark | undefined} */
  chosen;
  losses = [...data.timeline.failures, ...data.timeline.streams.filter((mark) => mark.cut)].sort(
    (a, b) => a.first - b.first,
  );
  /** @type {Stretch[]} */
  steps = [["warm-up", data.from, data.warmedUp ?? data.end], ...data.steps];

  constructor() {
    const chart = byId("timeline-chart");
    this.view = new View(chart, byId("timeline-zoom"), {
      draw: () => this.draw(),
      point: (x, y) => this.point(x, y),
      click: (x, y) => this.click(x, y),
    });
    this.view.cover(data.from, data.end);
    if (this.lanes.length > LANES_A_PAGE) {
      this.lanes.sort((a, b) => b.lost - a.lost);
      button(byId("timeline-pages"), "‹", () => this.turn(-1), "Previous pods");
      this.pageName = add(byId("timeline-pages"), "span");
      button(byId("timeline-pages"), "›", () => this.turn(1), "Next pods");
    }
    if (this.losses.length > 0) {
      button(byId("timeline-failures"), "Previous failure", () => this.stepThrough(-1));
      button(byId("timeline-failures"), "Next failure", () => this.stepThrough(1));
    }
    keepDrawn(chart, () => this.draw());
  }

  lanesInView() {
    return this.pageName ? this.lanes.filter((lane) => this.view.holds(lane.from, lane.to)) : this.lanes;
  }

  /** @param {number} by */
  turn(by) {
    this.page += by;
    this.draw();
  }

  /** @param {number} by */
  stepThrough(by) {
    const { view, losses } = this;
    const now = this.chosen ? losses.indexOf(this.chosen) : -1;
    const mark = losses[(Math.max(now + by, -1) + losses.length) % losses.length];
    const half = (view.to - view.from) / 2;
    if (!view.holds(mark.first)) view.show(mark.first - half, mark.first + half);
    const row = this.lanesInView().findIndex((lane) => lane.failures.includes(mark) || lane.streams.includes(mark));
    this.page = Math.floor(row / LANES_A_PAGE);
    this.keep(mark);
  }

  /** @param {Mark | undefined} mark */
  keep(mark) {
    this.chosen = mark;
    showCard(byId("record"), mark && markCard(mark));
    this.draw();
  }

  /** @param {number} x @param {number} y @returns {{lane?: Lane, mark?: Mark}} */
  at(x, y) {
    const lane = this.shown[Math.floor((y - LANES_TOP) / LANE_HEIGHT)];
    const inPlot = lane && x >= this.view.left - REACH;
    return { lane, mark: inPlot ? markAt(this.view, lane, x, (y - LANES_TOP) % LANE_HEIGHT) : undefined };
  }

  /** @param {number} x @param {number} y @returns {Card | undefined} */
  point(x, y) {
    const { lane, mark } = this.at(x, y);
    this.view.chart.classList.toggle("pointing", !!mark || (!!lane && x < this.view.left));
    if (mark) return markCard(mark);
    if (lane) return lane.pod && podCard(lane.pod);
    if (x < this.view.left) return undefined;
    const time = this.view.time(x);
    const step = this.steps.find(([, from, to]) => from <= time && time <= to);
    const bucket = this.buckets.find(({ from, to }) => from <= time && time <= to);
    return (
      bucket && {
        title: `${clock(bucket.from)} to ${clock(bucket.to)}`,
        rows: [
          ["step", step?.[0]],
          ["scheduled", `${count(bucket.ok)} ok, ${count(bucket.failed)} failed, ${count(bucket.unsent)} unsent`],
          ["slowest success", bucket.ok > 0 && lasting(bucket.slowest)],
          ["generator", data.stalls.some(([from, to]) => from <= time && time <= to) && "stalled"],
        ],
      }
    );
  }

  /** @param {number} x @param {number} y */
  click(x, y) {
    const { lane, mark } = this.at(x, y);
    if (!lane || mark || x >= this.view.left) return this.keep(mark);
    const from = lane.pod?.moments.deleted?.[0] ?? lane.from;
    const margin = Math.max((lane.to - from) / 8, 200 * MS);
    this.view.show(from - margin, lane.to + margin);
  }

  draw() {
    const { view } = this;
    const lanes = this.lanesInView();
    this.page = Math.max(Math.min(this.page, Math.ceil(lanes.length / LANES_A_PAGE) - 1), 0);
    const skipped = this.page * LANES_A_PAGE;
    this.shown = lanes.slice(skipped, skipped + LANES_A_PAGE).sort((a, b) => a.to - b.to || a.from - b.from);
    if (this.pageName) {
      this.pageName.textContent = `pods ${skipped + 1}–${skipped + this.shown.length} of ${count(lanes.length)}, worst first`;
    }
    const whole = { top: 0, bottom: LANES_TOP + this.shown.length * LANE_HEIGHT + 4 };
    const longestName = most(this.lanes.map((lane) => lane.pod?.name.length ?? 12));
    const gutter = Math.min(Math.max(longestName * 7 + 52, 130), 260, Math.max(view.chart.clientWidth / 3, 110));
    const picture = view.picture(gutter, whole.bottom + 22);

    this.drawSteps(picture, whole);
    this.drawTraffic(picture);
    for (const [from, to] of data.stalls)
      view.stretch(picture, "band stall", from, to, RATE_PANEL.top, whole.bottom - RATE_PANEL.top, 2);
    this.shown.forEach((lane, row) => drawLane(picture, view, lane, LANES_TOP + row * LANE_HEIGHT, this.chosen));
    level(picture, view, whole.bottom, "");
    timeAxis(picture, view, whole, false);
  }

  /** @param {Element} picture @param {Panel} whole */
  drawSteps(picture, whole) {
    const { view } = this;
    label(picture, "strong", 0, STEPS_PANEL.bottom / 2, "steps");
    for (const [name, from, to] of this.steps) {
      const [x, width] = [view.x(from), view.x(to) - view.x(from)];
      if (width <= 0) continue;
      box(picture, "fill left", x, STEPS_PANEL.top, Math.max(width - 2, 1), STEPS_PANEL.bottom, 4);
      if (width < 66) continue;
      rule(picture, "grid", x, STEPS_PANEL.bottom, x, whole.bottom);
      const room = Math.floor((width - 10) / 6.6);
      label(
        picture,
        "strong",
        x + 6,
        STEPS_PANEL.bottom / 2,
        name.length > room ? `${name.slice(0, room - 1)}…` : name,
      );
    }
  }

  /** @param {Element} picture */
  drawTraffic(picture) {
    const { view } = this;
    const buckets = (this.buckets = bucketsIn(view));
    const rate = SECOND / (buckets[0].to - buckets[0].from);
    label(picture, "strong", 0, RATE_PANEL.top + 8, "requests/s");
    const height = countAxis(
      picture,
      view,
      RATE_PANEL,
      rate * most(buckets.map((it) => it.ok + it.failed + it.unsent)),
    );
    for (const { from, to, ok, failed, unsent } of buckets) {
      view.column(picture, "sent", from, to, RATE_PANEL.bottom, height(rate * (ok + failed + unsent)));
      view.column(picture, "unjudged", from, to, RATE_PANEL.bottom, height(rate * (failed + unsent)));
      if (to > (data.warmedUp ?? data.end))
        view.column(picture, "failed", from, to, RATE_PANEL.bottom, height(rate * failed));
    }
    label(picture, "strong", 0, SLOWEST_PANEL.top + 8, "slowest");
    const y = latencyAxis(
      picture,
      view,
      SLOWEST_PANEL,
      buckets.filter((it) => it.ok > 0).map((it) => it.slowest),
    );
    curve(
      picture,
      "max",
      buckets.map((it) => (it.ok > 0 ? [view.x((it.from + it.to) / 2), y(it.slowest)] : null)),
    );
  }
}
