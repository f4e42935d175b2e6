// The timeline's upper part: the run's steps, its rate of requests, and the slowest success.

const STEPS_PANEL = { top: 0, bottom: 20 };
const RATE_PANEL = { top: 32, bottom: 88 };
const SLOWEST_PANEL = { top: 106, bottom: 152 };

/** @type {Stretch[]} */
const STEPS = [["warm-up", data.from, data.warmedUp ?? data.end], ...data.steps];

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

/** @param {Element} picture @param {View} view @param {Panel} whole */
function drawSteps(picture, view, whole) {
  label(picture, "strong", 0, STEPS_PANEL.bottom / 2, "steps");
  for (const [name, from, to] of STEPS) {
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

/** @param {Element} picture @param {View} view */
function drawTraffic(picture, view) {
  const buckets = bucketsIn(view);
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

/** @param {View} view @param {number} time @returns {Card | undefined} */
function trafficCard(view, time) {
  const step = STEPS.find(([, from, to]) => from <= time && time <= to);
  const bucket = bucketsIn(view).find(({ from, to }) => from <= time && time <= to);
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
