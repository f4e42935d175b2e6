// What the timeline says of the thing that is pointed at.

/** @type {Record<string, string | undefined>} */
const STREAM_ENDS = { client: "closed by the client", goodbye: "closed gracefully" };
/** @type {Record<string, string | undefined>} */
const FATES = { killed: "SIGKILL when the grace period ran out, ", crashed: "crashed, " };

/** @param {Mark} mark */
function streamEnd(mark) {
  return STREAM_ENDS[mark.what] ?? `cut (${mark.what})`;
}

/** A time on the run's clock, and against its pod's moments. @param {number} time @param {Pod | undefined} pod */
function placed(time, pod) {
  const against = ["deleted", "signal"].flatMap((name) => {
    const moment = pod?.moments[name];
    return moment ? [`${name} ${isRough(moment) ? "~ " : ""}${offset(time - moment[0])}`] : [];
  });
  return [clock(time), ...against].map((part) => part.replaceAll(" ", "\u00a0")).join(" · ");
}

/** @param {Mark} mark @param {Pod | undefined} pod */
function podOf(mark, pod) {
  return pod ? `${pod.name} (${mark.by === "inferred" ? "inferred from timing" : mark.by})` : "unknown";
}

/** @param {Mark} mark @returns {Card} */
function markCard(mark) {
  const pod = mark.pod === undefined ? undefined : data.pods[mark.pod];
  if (pod && DEATHS.includes(mark.what)) return deathCard(pod, mark.what);
  if (mark.job) return jobCard(mark, pod);
  const isStream = mark.messages !== undefined;
  const what = isStream ? `stream ${streamEnd(mark)}` : mark.what;
  const together = `${count(mark.count)} from ${clock(mark.first)} to ${clock(mark.last ?? mark.first)}; this is the longest`;
  /** @type {Card["rows"]} */
  const own = isStream
    ? [
        ["messages", count(mark.messages ?? 0)],
        ["reconnect", mark.gap !== undefined && `after ${lasting(mark.gap)}`],
      ]
    : [
        ["connection", mark.age === undefined ? mark.sent !== undefined && "new" : `reused, ${lasting(mark.age)} old`],
        ["processed", mark.maybeProcessed ? "maybe: not safe to send again" : "no: safe to send again"],
        ["retryable", mark.retryable && "yes: common clients send it again by themselves"],
        ["client", mark.late && "late: it dialled the pod, to stand for routing that lags"],
        ["resent", mark.resent && "once, as it had provably not been processed"],
      ];
  return {
    title: `${data.traffic[mark.traffic]}: ${what}${mark.code === undefined ? "" : ` ${mark.code}`}`,
    rows: [
      ["merged", mark.count > 1 && together],
      ["detail", mark.detail],
      ["cause", mark.cause],
      ["not judged", mark.warmup ? "in the warm-up" : mark.untrusted && "the generator stalled"],
      ["pod", podOf(mark, pod)],
      ["address", mark.address],
      ["phase", [...new Set(mark.phases)].join(", then ")],
      [isStream ? "opened" : mark.sent === undefined ? "scheduled" : "sent", placed(mark.sent ?? mark.from, pod)],
      ["ended", placed(mark.to, pod)],
      [isStream ? "lasted" : "latency", lasting(mark.to - mark.from)],
      ...own,
    ],
  };
}

/** @param {Mark} mark @param {Pod | undefined} pod @returns {Card} */
function jobCard(mark, pod) {
  return {
    title: `${data.traffic[mark.traffic]}: job ${mark.job} was ${mark.what}`,
    rows: [
      ["merged", mark.count > 1 && `${count(mark.count)} from ${clock(mark.first)} to ${clock(mark.last ?? mark.first)}`],
      ["cause", mark.cause],
      ["pod", podOf(mark, pod)],
      ["phase", mark.phases[0]],
      ["sent", placed(mark.from, pod)],
      ["taken up", pod && placed(mark.to, pod)],
    ],
  };
}

/** @param {Pod} pod @returns {Card} */
function podCard(pod) {
  const { stop } = pod;
  const lag = (/** @type {0 | 1} */ which) => typeof stop?.lag[which] === "number" && lasting(stop.lag[which] ?? 0);
  /** @type {Card["rows"]} */
  const ends = (stop?.containers ?? []).map(([name, fate, code, reason]) => {
    const exit = code === null ? "no exit code" : `exit code ${code}${reason ? ` (${reason})` : ""}`;
    return [`container ${name}`, `${FATES[fate] ?? ""}${exit}`];
  });
  return {
    title: pod.name,
    rows: [
      ["node", pod.node],
      ["preStop", stop?.hook],
      ["grace period", stop && lasting(stop.grace)],
      ...ends,
      ["routing lag", lag(0)],
      ["lag tolerated", lag(1)],
      ["held requests", stop?.holds],
      ["jobs", stop?.jobs?.map((jobs, at) => `${count(jobs)} ${["unfinished at the stop signal", "lost", "repeated"][at]}`).join(", ")],
      ["causes", stop?.causes.join(", ")],
      ["tested for", stop && (stop.coverage.join(", ") || "nothing")],
      ["stopped", !stop && (pod.moments.deleted ? "outside the part of the run that is judged" : "not in this run")],
    ],
  };
}

/** @param {Pod} pod @param {string} what @returns {Card} */
function deathCard(pod, what) {
  const moment = pod.moments[what];
  const when = moment && `${isRough(moment) ? "~ " : ""}${placed(moment[0], pod)} (${moment[3]})`;
  return { title: `${pod.name}: ${spaced(what)}`, rows: [["at", when], ...podCard(pod).rows] };
}

/** The lines that a pod printed near a place on its lane. @param {View} view @param {Pod} pod @param {number} x */
function logCard(view, pod, x) {
  const near = (pod.log ?? []).filter(([at]) => view.holds(at) && Math.abs(view.x(at) - x) <= REACH);
  /** @type {Card["rows"]} */
  const rows = near.slice(0, 6).map(([at, , text]) => [inPodTime(pod, at), text]);
  rows.push(["", near.length > 6 && `and ${count(near.length - 6)} more in the pod's panel`]);
  return near.length > 0 ? { title: `${pod.name} printed`, rows } : undefined;
}
