// Failures and latency against time from one moment, pooled over the pods, under rails for the other moments.

/**
 * @param {Element} picture @param {View} view @param {Panel} panel
 * @param {{from: number, to: number, latency: Latency | null}[]} slices
 */
function drawLatencies(picture, view, panel, slices) {
  label(picture, "strong", 0, panel.top, "latency");
  const y = latencyAxis(
    picture,
    view,
    panel,
    slices.flatMap((slice) => slice.latency ?? []),
  );
  /** @type {(which: number) => ([number, number] | null)[]} */
  const points = (which) => slices.map((it) => it.latency && [view.x((it.from + it.to) / 2), y(it.latency[which])]);
  curve(picture, "p99", points(1));
  curve(picture, "p50", points(0));
  for (const point of points(2))
    if (point) shape(picture, "circle", "fill max", { cx: point[0], cy: point[1], r: 1.5 });
}

/** @param {Profile} profile @param {number} time @returns {Card | undefined} */
function sliceCard(profile, time) {
  const index = Math.floor((time - profile.from) / profile.width);
  if (!profile.slices[index]) return undefined;
  const [sent, failed, failedEnded, cut, latency] = profile.slices[index];
  const from = profile.from + index * profile.width;
  return {
    title: `${offset(from)} to ${offset(from + profile.width)} from ${spaced(profile.moment)}`,
    rows: [
      ["sent", `${count(sent)}, of which ${count(failed)} failed`],
      ["failures that ended here", failedEnded > 0 && count(failedEnded)],
      ["streams cut", cut > 0 && count(cut)],
      ["p50, p99, max", latency && latency.map(lasting).join(", ")],
    ],
  };
}

class Signature {
  profile = data.profiles[0];
  /** @type {Rail[]} */
  rails = [];
  byEnd = data.failsInFlight;
  /** Where the view ended before the reader changed it. */
  firstEnd = 0;

  constructor() {
    const chart = byId("signature-chart");
    this.view = new View(chart, byId("signature-zoom"), {
      draw: () => this.draw(),
      point: (x, y) => this.point(x, y),
      rows: () => this.rows(),
      chosen: () => 0,
    });
    const first = Math.max(
      data.profiles.findIndex((profile) => profile.moment === data.firstMoment),
      0,
    );
    choices(
      byId("signature-moment"),
      data.profiles.map((profile) => spaced(profile.moment)),
      first,
      (index) => {
        this.choose(index);
        this.draw();
      },
    );
    if (data.timeline.failures.length > 0) {
      choices(byId("signature-when"), ["failures when sent", "when ended"], +this.byEnd, (index) => {
        this.byEnd = index === 1;
        const { from, to } = this.view;
        const isZoomed = from !== this.view.whole.from || to !== this.firstEnd;
        this.choose(data.profiles.indexOf(this.profile));
        if (isZoomed) Object.assign(this.view, { from, to });
        this.draw();
      });
    }
    this.choose(first);
    keepDrawn(chart, () => this.draw());
  }

  /** @param {number} index */
  choose(index) {
    const profile = (this.profile = data.profiles[index]);
    this.rails = railsFor(profile.moment);
    this.view.cover(profile.from, profile.from + profile.width * profile.slices.length);
    // Long after the last request and the exit there is nothing to see.
    const lastUsed = profile.slices.findLastIndex(
      ([sent, , failedEnded, cut]) => sent + (this.byEnd ? failedEnded : 0) + cut > 0,
    );
    const keyTimes = this.rails.filter((rail) => KEY_MOMENTS.includes(rail.name)).map((rail) => rail.latest);
    const last = most([profile.from + (lastUsed + 1) * profile.width, 0, ...keyTimes]);
    this.firstEnd = this.view.to = Math.min(this.view.to, last + (last - profile.from) / 5);
    const estimated = this.rails.some((rail) => rail.name === profile.moment && rail.estimated);
    byId("signature-caption").textContent = [
      `Requests by time from their pod's “${spaced(profile.moment)}”${estimated ? ", which is an estimate" : ""},`,
      `pooled over ${counted(profile.pods, "pod")} in slices of ${lasting(profile.width)}.`,
      profile.hasUnattributed ? "Those of no known pod are placed against the nearest such moment of any pod." : "",
    ].join(" ");
  }

  /** @returns {Row[]} */
  rows() {
    const { view, profile, rails } = this;
    const middles = profile.slices.map((_, index) => profile.from + (index + 0.5) * profile.width);
    const used = middles.filter((time, index) => view.holds(time) && profile.slices[index].some(Boolean));
    return [
      ...rails.map((rail, row) => ({ y: (row + 0.5) * RAIL_HEIGHT, xs: [view.x(rail.at)] })),
      { y: rails.length * RAIL_HEIGHT + 150, xs: used.map((time) => view.x(time)) },
    ];
  }

  /** @param {number} x @param {number} y @returns {Card | undefined} */
  point(x, y) {
    const rail = this.rails[Math.floor(y / RAIL_HEIGHT)];
    if (rail) return railCard(rail);
    return x < this.view.left ? undefined : sliceCard(this.profile, this.view.time(x));
  }

  draw() {
    const { view, rails, profile } = this;
    const top = rails.length * RAIL_HEIGHT + 8;
    const [counts, latencies] = [
      { top: top + 20, bottom: top + 150 },
      { top: top + 174, bottom: top + 264 },
    ];
    const hasLatency = profile.slices.some((slice) => slice[4]);
    const whole = { top, bottom: (hasLatency ? latencies : counts).bottom };
    const picture = view.picture(104, whole.bottom + 22);
    const slices = profile.slices
      .map(([sent, failedSent, failedEnded, cut, latency], index) => {
        const from = profile.from + index * profile.width;
        return { from, to: from + profile.width, sent, failed: this.byEnd ? failedEnded : failedSent, cut, latency };
      })
      .filter((slice) => view.holds(slice.from + 1, slice.to - 1));

    drawPhases(picture, view, rails, whole);
    label(picture, "strong", 0, counts.top - 9, slices.some((it) => it.sent > 0) ? "requests" : "count");
    const height = countAxis(picture, view, counts, most(slices.map((it) => Math.max(it.sent, it.failed + it.cut))));
    for (const { from, to, sent, failed, cut } of slices) {
      view.column(picture, "sent", from, to, counts.bottom, height(sent));
      view.column(picture, "failed", from, to, counts.bottom, height(failed));
      view.column(picture, "cut", from, to, counts.bottom - height(failed), height(cut));
    }

    if (hasLatency) drawLatencies(picture, view, latencies, slices);
    timeAxis(picture, view, whole, true);
    rails.forEach((rail, row) => {
      if (!view.holds(rail.at) || (rail.name !== profile.moment && !KEY_MOMENTS.includes(rail.name))) return;
      const classes = `${rail.name === profile.moment ? "rule" : "guide"} ${rail.estimated ? "estimate" : ""}`;
      rule(picture, classes, view.x(rail.at), (row + 0.5) * RAIL_HEIGHT, view.x(rail.at), whole.bottom);
    });
    rails.forEach((rail, row) =>
      drawRail(picture, view, rail, (row + 0.5) * RAIL_HEIGHT, rail.name === profile.moment),
    );
  }
}
