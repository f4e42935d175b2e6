// All that is known of one pod.

/** Past this, a traffic group's streams are left to streams.csv. */
const STREAMS_LISTED = 200;
const LOG_MOMENTS = ["deleted", "signal", "listenerClosed", "exited", ...DEATHS];

/**
 * @param {Element} parent
 * @param {string} title
 * @param {string[]} headings
 * @param {(string | number)[][]} rows A number is a count of harms.
 * @param {number[]} numeric The columns that are set to the right.
 */
function titledTable(parent, title, headings, rows, numeric) {
  add(parent, "h3", title);
  const table = add(parent, "table");
  for (const row of [headings, ...rows]) {
    const line = add(table, "tr");
    row.forEach((value, column) => {
      const cell = add(line, row === headings ? "th" : "td", typeof value === "number" ? count(value) : value);
      cell.classList.toggle("num", numeric.includes(column));
      cell.classList.toggle("harm", typeof value === "number" && value > 0);
    });
  }
  return table;
}

/** A time as the panel gives it: from the pod's deletion if it had one. @param {Pod} pod @param {number} time */
function inPodTime(pod, time) {
  return pod.moments.deleted ? offset(time - pod.moments.deleted[0]) : clock(time);
}

/** In order of time. @param {Pod} pod */
function momentsOf(pod) {
  const known = Object.entries(pod.moments).flatMap(([name, moment]) => (moment ? [{ name, moment }] : []));
  return known.sort((a, b) => a.moment[0] - b.moment[0]);
}

/** @param {Element} parent @param {Pod} pod */
function showMoments(parent, pod) {
  const rows = momentsOf(pod).map(({ name, moment }) => {
    const [at, toEarliest, toLatest, source] = moment;
    const bounds = [toEarliest, toLatest].map((to) => inPodTime(pod, at + to).replace(" ", "\u00a0"));
    const time = `${isRough(moment) ? "~ " : ""}${inPodTime(pod, at)}`;
    return [spaced(name), time, source, bounds[0] === bounds[1] ? "" : bounds.join(" to ")];
  });
  const headings = ["moment", pod.moments.deleted ? "from deletion" : "at", "source", "bounds"];
  if (rows.length > 0) titledTable(parent, "Moments", headings, rows, [1]);
}

/** @param {Element} parent @param {Pod} pod */
function showRequests(parent, pod) {
  const rows = pod.requests.map(([phase, ok, failed, latency]) => [
    phase,
    count(ok),
    failed,
    ...(latency?.map(lasting) ?? ["-", "-", "-"]),
  ]);
  const headings = ["sent in", "ok", "failed", "p50", "p99", "max"];
  if (rows.length > 0) titledTable(parent, "Requests, and the latency of the successes", headings, rows, [1, 2, 3, 4, 5]);
}

/** @param {Element} parent @param {Pod} pod @param {Mark[]} marks @param {(mark: Mark) => void} choose */
function showStreams(parent, pod, marks, choose) {
  const judged = marks.filter((mark) => !mark.warmup).sort((a, b) => a.first - b.first);
  const groups = data.traffic
    .map((name, traffic) => ({ name, own: judged.filter((mark) => mark.traffic === traffic) }))
    .filter(({ own }) => own.length > 0);
  if (groups.length === 0) return;
  const total = (/** @type {Mark[]} */ some) => sum(some.map((mark) => mark.count));
  const rows = groups.map(({ name, own }) => [
    name,
    total(own.filter((mark) => mark.cut)),
    ...["goodbye", "client"].map((end) => count(total(own.filter((mark) => mark.what === end)))),
  ]);
  titledTable(parent, "Streams", ["traffic", "cut", "graceful", "by the client"], rows, [1, 2, 3]);
  for (const { name, own } of groups) {
    const details = add(parent, "details");
    add(details, "summary", `${name}: the end of each of ${counted(total(own), "stream")}`);
    for (const mark of own.slice(0, STREAMS_LISTED)) {
      const text = `${mark.count > 1 ? `${count(mark.count)} × ` : ""}${streamEnd(mark)} ${inPodTime(pod, mark.to)}`;
      button(details, text, () => choose(mark)).classList.toggle("harm", isHarm(mark));
    }
    if (own.length > STREAMS_LISTED) add(details, "p", "The rest are in streams.csv.");
  }
}

/** The pod's lines, among the moments of its stop. @param {Element} parent @param {Pod} pod */
function showLog(parent, pod) {
  if (pod.log === undefined) return;
  add(parent, "h3", "Log");
  if (pod.log === null) return void add(parent, "p", "The page has no room for this pod's log. It is in output/.");
  const hasSeveral = new Set(pod.log.map(([, container]) => container)).size > 1;
  const lines = [
    ...momentsOf(pod)
      .filter(({ name }) => LOG_MOMENTS.includes(name))
      .map(({ name, moment }) => ({ at: moment[0], rough: isRough(moment), text: spaced(name), kind: "moment" })),
    ...pod.log.map(([at, container, text]) => ({
      at,
      rough: false,
      text: hasSeveral ? `${container}: ${text}` : text,
      kind: "",
    })),
  ];
  const log = add(parent, "div");
  Object.assign(log, { className: "log", tabIndex: 0, role: "group", ariaLabel: "The pod's log" });
  for (const { at, rough, text, kind } of lines.sort((a, b) => a.at - b.at)) {
    add(log, "span", `${rough ? "~ " : ""}${inPodTime(pod, at)}`).className = `num muted ${kind}`;
    add(log, "span", text).className = kind;
  }
}

class PodPanel {
  select = /** @type {HTMLSelectElement} */ (byId("pod-choice"));

  /**
   * @param {Lane[]} lanes
   * @param {object} on
   * @param {(mark: Mark) => void} on.mark
   * @param {(lane: Lane) => void} on.zoom
   * @param {() => void} on.change
   */
  constructor(lanes, on) {
    const rank = (/** @type {Lane} */ lane) => 2 * (lane.lost + lane.deaths.length) + (lane.pod?.stop ? 1 : 0);
    this.lanes = lanes.filter((lane) => lane.pod).sort((a, b) => rank(b) - rank(a));
    this.on = on;
    for (const { pod, lost, deaths } of this.lanes) {
      const harms = [...(lost > 0 ? [`${count(lost)} lost`] : []), ...deaths.map((death) => spaced(death.what))];
      add(this.select, "option", `${pod?.name}${harms.length > 0 ? ` (${harms.join(", ")})` : ""}`);
    }
    this.select.addEventListener("change", () => this.show(this.lane.pod));
    button(byId("pod-actions"), "Show in the timeline", () => on.zoom(this.lane));
    this.draw();
  }

  get lane() {
    return this.lanes[this.select.selectedIndex];
  }

  /** @param {Pod | undefined} pod */
  show(pod) {
    const index = this.lanes.findIndex((lane) => lane.pod === pod);
    if (index < 0) return;
    this.select.selectedIndex = index;
    this.draw();
    this.on.change();
  }

  /** Shows a pod, and takes the reader there. @param {Pod} pod */
  open(pod) {
    this.show(pod);
    showTip(undefined, 0, 0);
    byId("pod").scrollIntoView({ block: "start" });
    byId("pod").focus({ preventScroll: true });
  }

  draw() {
    const { pod, streams } = this.lane;
    if (!pod) return;
    showCard(byId("pod-facts"), podCard(pod));
    const [first, second, last] = ["pod-moments", "pod-traffic", "pod-log"].map(byId);
    for (const part of [first, second, last]) part.replaceChildren();
    showMoments(first, pod);
    showRequests(second, pod);
    showStreams(second, pod, streams, this.on.mark);
    showLog(last, pod);
  }
}
