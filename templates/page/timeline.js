// The whole run, with a lane for each pod, and the record that the reader has chosen.

const LANES_A_PAGE = 20;
const LANES_TOP = 164;

class Timeline {
  lanes = allLanes();
  /** The lanes of this page. @type {Lane[]} */
  shown = [];
  page = 0;
  /** @type {Mark | undefined} */
  chosen;
  losses = this.lanes
    .flatMap((lane) => [...lane.failures, ...lane.streams.filter((mark) => mark.cut), ...lane.deaths])
    .sort((a, b) => a.first - b.first);

  constructor() {
    const chart = byId("timeline-chart");
    this.view = new View(chart, byId("timeline-zoom"), {
      draw: () => this.drawWith(this.chosen && this.laneOf(this.chosen)),
      point: (x, y) => this.point(x, y),
      rows: () => this.rows(),
      click: (x, y) => this.click(x, y),
      chosen: () => this.chosen?.first,
    });
    this.view.cover(data.from, data.end);
    if (this.lanes.length > LANES_A_PAGE) {
      this.lanes.sort((a, b) => b.lost + b.deaths.length - a.lost - a.deaths.length);
      button(byId("timeline-pages"), "‹", () => this.turn(-1), "Previous pods");
      this.pageName = add(byId("timeline-pages"), "span");
      button(byId("timeline-pages"), "›", () => this.turn(1), "Next pods");
    }
    if (this.losses.length > 0) {
      button(byId("timeline-failures"), "Previous failure", () => this.stepThrough(-1));
      button(byId("timeline-failures"), "Next failure", () => this.stepThrough(1));
    }
    if (this.lanes.some((lane) => lane.pod)) {
      byId("pod").hidden = false;
      this.panel = new PodPanel(this.lanes, {
        mark: (mark) => {
          this.reveal(mark);
          byId("record-close").focus({ preventScroll: true });
        },
        zoom: (lane) => this.zoomTo(lane),
        change: () => this.draw(),
      });
    }
    byId("record-pod").addEventListener("click", () => {
      const pod = this.chosen && this.laneOf(this.chosen)?.pod;
      if (pod) this.panel?.open(pod);
    });
    byId("record-close").addEventListener("click", () => {
      this.keep(undefined);
      chart.focus({ preventScroll: true });
    });
    keepDrawn(chart, () => this.draw());
  }

  lanesInView() {
    return this.pageName ? this.lanes.filter((lane) => this.view.holds(lane.from, lane.to)) : this.lanes;
  }

  /** @param {Mark} mark */
  laneOf(mark) {
    return this.lanes.find((lane) => lane.pod === data.pods[mark.pod ?? -1]);
  }

  /** @param {number} by */
  turn(by) {
    this.page += by;
    this.draw();
  }

  /** @param {number} by */
  stepThrough(by) {
    const now = this.chosen ? this.losses.indexOf(this.chosen) : -1;
    this.reveal(this.losses[(Math.max(now + by, -1) + this.losses.length) % this.losses.length]);
  }

  /** Chooses a mark, wherever it is. @param {Mark} mark */
  reveal(mark) {
    const half = (this.view.to - this.view.from) / 2;
    if (!this.view.holds(mark.first)) this.view.show(mark.first - half, mark.first + half);
    this.keep(mark);
  }

  /** @param {Mark | undefined} mark */
  keep(mark) {
    const lane = mark && this.laneOf(mark);
    this.chosen = mark;
    showCard(byId("record"), mark && markCard(mark));
    byId("kept").hidden = !mark;
    byId("record-pod").hidden = !lane?.pod;
    const place = mark ? this.losses.indexOf(mark) + 1 : 0;
    byId("record-place").textContent = place > 0 ? `${count(place)} of ${count(this.losses.length)}` : "";
    this.panel?.show(lane?.pod);
    this.drawWith(lane);
    if (!lane) return;
    showTip(undefined, 0, 0);
    this.scrollTo(lane);
  }

  /** Scrolls no further than it takes to have a lane between the buttons and the record. @param {Lane} lane */
  scrollTo(lane) {
    const top = this.view.chart.getBoundingClientRect().top + LANES_TOP + this.shown.indexOf(lane) * LANE_HEIGHT;
    const [ceiling, floor] = [byId("timeline-bar").offsetHeight, innerHeight - byId("kept").offsetHeight - 16];
    scrollBy(0, top + LANE_HEIGHT > floor ? top + LANE_HEIGHT - floor : Math.min(top - ceiling, 0));
  }

  /** @param {Lane} lane */
  zoomTo(lane) {
    const from = lane.pod?.moments.deleted?.[0] ?? lane.from;
    const margin = Math.max((lane.to - from) / 8, 200 * MS);
    if (this.chosen && this.laneOf(this.chosen) !== lane) this.keep(undefined);
    this.view.show(from - margin, lane.to + margin);
    this.drawWith(lane);
    this.view.chart.focus({ preventScroll: true });
    this.scrollTo(lane);
  }

  /** @param {number} x @param {number} y @returns {{lane?: Lane, mark?: Mark}} */
  at(x, y) {
    const lane = this.shown[Math.floor((y - LANES_TOP) / LANE_HEIGHT)];
    const inPlot = lane && x >= this.view.left - 4;
    return { lane, mark: inPlot ? markAt(this.view, lane, x, (y - LANES_TOP) % LANE_HEIGHT) : undefined };
  }

  /** @returns {Row[]} */
  rows() {
    const { view } = this;
    const places = (/** @type {number[]} */ times) =>
      times.filter((time) => view.holds(time)).map((time) => view.x(time)).sort((a, b) => a - b);
    const lanes = this.shown.map((lane, row) => {
      const marks = [...lane.failures, ...lane.deaths].map((mark) => mark.first);
      const times = [...marks, ...lane.streams.map((mark) => mark.to), ...(lane.pod?.log ?? []).map(([at]) => at)];
      return { y: LANES_TOP + (row + 0.5) * LANE_HEIGHT, xs: [view.left / 2, ...places(times)] };
    });
    return [{ y: RATE_PANEL.bottom - 8, xs: places(bucketsIn(view).map((it) => (it.from + it.to) / 2)) }, ...lanes];
  }

  /** @param {number} x @param {number} y @returns {Card | undefined} */
  point(x, y) {
    const { view } = this;
    const { lane, mark } = this.at(x, y);
    view.chart.classList.toggle("pointing", !!mark || (!!lane && x < view.left));
    const lines = lane?.pod && x >= view.left ? logCard(view, lane.pod, x) : undefined;
    if (lines && (y - LANES_TOP) % LANE_HEIGHT < LOG_TICK + 1) return lines;
    if (mark) return markCard(mark);
    if (lane) return lines ?? (lane.pod && podCard(lane.pod));
    return x < view.left ? undefined : trafficCard(view, view.time(x));
  }

  /** @param {number} x @param {number} y */
  click(x, y) {
    const { lane, mark } = this.at(x, y);
    if (mark) this.keep(mark);
    else if (lane && x < this.view.left) {
      this.zoomTo(lane);
      if (lane.pod) this.panel?.open(lane.pod);
    }
  }

  /** Draws the page that has a lane. @param {Lane | undefined} lane */
  drawWith(lane) {
    const row = lane ? this.lanesInView().indexOf(lane) : -1;
    if (row >= 0) this.page = Math.floor(row / LANES_A_PAGE);
    this.draw();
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

    drawSteps(picture, view, whole);
    drawTraffic(picture, view);
    for (const [from, to] of data.stalls)
      view.stretch(picture, "band stall", from, to, RATE_PANEL.top, whole.bottom - RATE_PANEL.top, 2);
    this.shown.forEach((lane, row) => {
      const top = LANES_TOP + row * LANE_HEIGHT;
      if (lane === this.panel?.lane) box(picture, "tint observed", 0, top + 3, view.left - 4, LANE_HEIGHT - 6, 4);
      drawLane(picture, view, lane, top, this.chosen);
    });
    level(picture, view, whole.bottom, "");
    timeAxis(picture, view, whole, false);
  }
}
