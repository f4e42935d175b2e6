// One pod's row of the timeline: phases as bands, streams as lines, failures as marks.

/**
 * @typedef {object} Lane
 * @property {Pod | undefined} pod
 * @property {Mark[]} failures
 * @property {Mark[]} streams
 * @property {Mark[]} deaths Its kill, its crash, or its dropping of the requests held open.
 * @property {number} lost
 * @property {number} from
 * @property {number} to
 */

const LANE_HEIGHT = 30;
const STREAM_TRACKS = 6;
const LOG_TICK = 5;
/** How near the pointer must be to a mark, in pixels. */
const REACH = matchMedia("(pointer: coarse)").matches ? 18 : 7;

/** @param {Mark} mark */
function isHarm(mark) {
  return !mark.warmup && !mark.untrusted && (mark.messages === undefined ? mark.what !== "unsent" : !!mark.cut);
}

/** @param {Pod | undefined} pod @param {number} id @returns {Mark[]} */
function deathsOf(pod, id) {
  return DEATHS.flatMap((what) => {
    const at = pod?.moments[what]?.[0];
    if (at === undefined) return [];
    return [{ what, pod: id, count: 1, first: at, from: at, to: at, traffic: -1, by: "", phases: ["gone", "gone"] }];
  });
}

/** A lane for each pod, and one for what reached no known pod if anything did. */
function allLanes() {
  /** @type {Lane[]} */
  const lanes = [...data.pods, undefined].map((pod, id) => {
    return { pod, failures: [], streams: [], deaths: deathsOf(pod, id), lost: 0, from: 0, to: 0 };
  });
  for (const mark of [...data.timeline.failures, ...data.timeline.jobs]) lanes[mark.pod ?? data.pods.length].failures.push(mark);
  for (const mark of data.timeline.streams) lanes[mark.pod ?? data.pods.length].streams.push(mark);
  for (const lane of lanes) {
    const marks = [...lane.failures, ...lane.streams];
    const times = [
      ...[...marks, ...lane.deaths].flatMap((it) => [it.first, it.last ?? it.first]),
      ...(lane.pod?.bands ?? []).flatMap((it) => [it[1], it[2]]),
    ];
    Object.assign(lane, {
      lost: sum(marks.filter(isHarm).map((mark) => mark.count)),
      from: least(times),
      to: most(times),
    });
  }
  return lanes.filter((lane) => lane.from <= lane.to);
}

/** How far down its lane a stream's line lies. @param {Lane} lane @param {number} index */
function streamTrack(lane, index) {
  const tracks = Math.min(lane.streams.length, STREAM_TRACKS);
  return Math.round(3 + ((LANE_HEIGHT - 6) * ((index % tracks) + 0.5)) / tracks) - 0.5;
}

/**
 * @param {Element} picture
 * @param {View} view
 * @param {Lane} lane
 * @param {number} top
 * @param {Mark | undefined} chosen
 */
function drawLane(picture, view, lane, top, chosen) {
  const name = lane.pod?.name ?? "unknown";
  const room = Math.floor((view.left - 44) / 7);
  label(picture, "name", 4, top + LANE_HEIGHT / 2, name.length > room ? `…${name.slice(1 - room)}` : name);
  if (lane.lost > 0) label(picture, "end harm", view.left - 8, top + LANE_HEIGHT / 2, count(lane.lost));

  rule(picture, "grid", view.left, top + LANE_HEIGHT / 2, view.right, top + LANE_HEIGHT / 2);
  for (const [phase, from, to] of lane.pod?.bands ?? []) {
    view.stretch(picture, "fill blank", from, to, top + 3, LANE_HEIGHT - 6);
    view.stretch(picture, `band ${phase}`, from, to, top + 3, LANE_HEIGHT - 6);
  }
  for (const moment of [lane.pod?.moments.signal, lane.pod?.moments.exited]) {
    if (!moment || !isRough(moment) || !view.holds(moment[0])) continue;
    rule(picture, "rule estimate", view.x(moment[0]), top + 1, view.x(moment[0]), top + LANE_HEIGHT - 1);
  }

  for (const x of new Set(lane.pod?.log?.filter(([at]) => view.holds(at)).map(([at]) => Math.round(view.x(at))))) {
    rule(picture, "rule printed", x, top, x, top + LOG_TICK);
  }

  lane.streams.forEach((mark, index) => {
    const y = top + streamTrack(lane, index);
    if (view.holds(mark.from, mark.to)) rule(picture, "stroke stream", view.x(mark.from), y, view.x(mark.to), y);
  });
  lane.streams.forEach((mark, index) => {
    if (mark.what === "client" || !view.holds(mark.to)) return;
    const classes = !mark.cut ? "hollow" : isHarm(mark) ? "fill cut" : "fill unjudged";
    const place = { cx: view.x(mark.to), cy: top + streamTrack(lane, index) };
    shape(picture, "circle", `mark ${classes}`, { ...place, r: 2.6 });
    if (mark === chosen) shape(picture, "circle", "chosen", { ...place, r: 6 });
  });
  for (const mark of lane.failures) {
    const classes = `mark fill ${mark.job ? "job" : isHarm(mark) ? "failed" : "unjudged"}`;
    view.stretch(picture, classes, mark.first, mark.last ?? mark.first, top + 7, LANE_HEIGHT - 14, 2);
  }
  if (chosen && lane.failures.includes(chosen)) {
    view.stretch(picture, "fill observed", chosen.from, chosen.to, top + LANE_HEIGHT - 5, 2);
    view.stretch(picture, "chosen", chosen.first, chosen.last ?? chosen.first, top + 4, LANE_HEIGHT - 8, 8);
  }
  drawCrowds(picture, view, lane, top);
  for (const mark of lane.deaths.filter((it) => view.holds(it.first))) {
    const [x, y] = [view.x(mark.first), top + LANE_HEIGHT / 2];
    const d = `M${x - 6},${y - 6}l12,12m0,-12l-12,12`;
    if (mark.what === "holdsDropped") shape(picture, "path", "mark dropped", { d: `M${x},${y - 8}l8,8l-8,8l-8,-8z` });
    else for (const classes of ["halo", "mark death"]) shape(picture, "path", classes, { d });
    if (mark === chosen) shape(picture, "circle", "chosen", { cx: x, cy: y, r: 12 });
  }
}

/**
 * Where more streams end on one spot than the lane can show apart, says how many.
 * @param {Element} picture @param {View} view @param {Lane} lane @param {number} top
 */
function drawCrowds(picture, view, lane, top) {
  const ends = lane.streams.filter((mark) => mark.what !== "client" && view.holds(mark.to)).sort((a, b) => a.to - b.to);
  let crowd = 0;
  ends.forEach((mark, index) => {
    const [x, next] = [view.x(mark.to), ends[index + 1] ? view.x(ends[index + 1].to) : Infinity];
    crowd += mark.count;
    if (next - x < 4) return;
    const left = x + 40 < view.right;
    if (crowd > STREAM_TRACKS && next - x > 40) {
      label(picture, `crowd strong ${left ? "" : "end"}`, x + (left ? 10 : -10), top + LANE_HEIGHT / 2, `×${count(crowd)}`);
    }
    crowd = 0;
  });
}

/**
 * The nearest mark within reach.
 * @param {View} view
 * @param {Lane} lane
 * @param {number} x
 * @param {number} y From the lane's top.
 */
function markAt(view, lane, x, y) {
  const gap = (/** @type {number} */ from, /** @type {number} */ to) =>
    view.holds(from, to) ? Math.max(view.x(from) - x, x - view.x(to), 0) : Infinity;
  const near = [
    // A kill often lies on the failures that it caused, which are the easier to reach another way.
    ...lane.deaths.map((mark) => ({ mark, distance: gap(mark.first, mark.first) - 3 })),
    ...lane.failures.map((mark) => ({ mark, distance: gap(mark.first, mark.last ?? mark.first) })),
    ...lane.streams.map((mark, index) => {
      const down = Math.abs(y - streamTrack(lane, index)) / 2;
      // A stream's end is easier to point at than its line.
      return {
        mark,
        distance: Math.min(Math.hypot(gap(mark.to, mark.to), down), gap(mark.from, mark.to) + down + REACH - 2),
      };
    }),
  ];
  return near.filter((it) => it.distance <= REACH).sort((a, b) => a.distance - b.distance)[0]?.mark;
}
