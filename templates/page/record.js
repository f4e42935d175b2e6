// What the timeline says of the thing that is pointed at.

/** @type {Record<string, string | undefined>} */
const STREAM_ENDS = { client: "closed by the client", goodbye: "closed gracefully" };

/** A time on the run's clock, and against its pod's moments. @param {number} time @param {Pod | undefined} pod */
function placed(time, pod) {
  const against = ["deleted", "signal"].flatMap((name) => {
    const moment = pod?.moments[name];
    return moment ? [`${name} ${isRough(moment) ? "~ " : ""}${offset(time - moment[0])}`] : [];
  });
  return [clock(time), ...against].join(" · ");
}

/** @param {Mark} mark @returns {Card} */
function markCard(mark) {
  const pod = mark.pod === undefined ? undefined : data.pods[mark.pod];
  const isStream = mark.messages !== undefined;
  const what = isStream ? `stream ${STREAM_ENDS[mark.what] ?? `cut (${mark.what})`}` : mark.what;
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
        ["resent", mark.resent && "once, as it had provably not been processed"],
      ];
  return {
    title: `${data.traffic[mark.traffic]}: ${what}${mark.code === undefined ? "" : ` ${mark.code}`}`,
    rows: [
      ["merged", mark.count > 1 && together],
      ["detail", mark.detail],
      ["cause", mark.cause],
      ["not judged", mark.warmup ? "in the warm-up" : mark.untrusted && "the generator stalled"],
      ["pod", pod ? `${pod.name} (${mark.by === "inferred" ? "inferred from timing" : mark.by})` : "unknown"],
      ["address", mark.address],
      ["phase", [...new Set(mark.phases)].join(", then ")],
      [isStream ? "opened" : mark.sent === undefined ? "scheduled" : "sent", placed(mark.sent ?? mark.from, pod)],
      ["ended", placed(mark.to, pod)],
      [isStream ? "lasted" : "latency", lasting(mark.to - mark.from)],
      ...own,
    ],
  };
}

/** @param {Pod} pod @returns {Card} */
function podCard(pod) {
  /** @type {Card["rows"]} */
  const moments = Object.entries(pod.moments).flatMap(([name, moment]) => {
    if (!moment) return [];
    const [at, toEarliest, toLatest, source] = moment;
    const bounds = toLatest - toEarliest > MS ? `, ${clock(at + toEarliest)} to ${clock(at + toLatest)}` : "";
    return [[spaced(name), `${isRough(moment) ? "~ " : ""}${clock(at)} (${source}${bounds})`]];
  });
  return { title: pod.name, rows: [["node", pod.node], ...moments] };
}
