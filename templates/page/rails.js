// A rail for each moment: where it fell, in every pod, against the moment that is chosen.

/**
 * @typedef {object} Rail
 * @property {string} name
 * @property {number[]} each
 * @property {number} at
 * @property {number} earliest
 * @property {number} latest
 * @property {string[]} sources
 * @property {boolean} estimated
 * @property {boolean} rough
 */

const STARTING_MOMENTS = ["created", "ready", "firstRouted"];
const STOPPING_MOMENTS = ["deleted", "unready", "stopping", "signal", "listenerClosed", "lastRouted", ...DEATHS, "exited", "gone"];
/** The moments whose lines run down through the picture. */
const KEY_MOMENTS = ["ready", "signal", "listenerClosed", "lastRouted", "exited"];
const RAIL_HEIGHT = 16;

/**
 * Where each moment fell against the chosen one. A time measured from an estimate is an estimate.
 * @param {string} chosen
 */
function railsFor(chosen) {
  return (STARTING_MOMENTS.includes(chosen) ? STARTING_MOMENTS : STOPPING_MOMENTS).flatMap((name) => {
    const pairs = data.pods.flatMap(({ moments }) => {
      const [zero, moment] = [moments[chosen], moments[name]];
      return zero && moment ? [{ zero, moment, at: moment[0] - zero[0] }] : [];
    });
    if (pairs.length === 0) return [];
    const each = pairs.map((pair) => pair.at).sort((a, b) => a - b);
    /** @type {Rail} */
    const rail = {
      name,
      each,
      at: each[each.length >> 1],
      earliest: least(pairs.map((pair) => pair.at + pair.moment[1])),
      latest: most(pairs.map((pair) => pair.at + pair.moment[2])),
      sources: [...new Set(pairs.map((pair) => pair.moment[3]))],
      estimated: pairs.some((pair) => isEstimate(pair.moment)),
      rough: pairs.some((pair) => isRough(pair.moment) || isEstimate(pair.zero)),
    };
    return [rail];
  });
}

/** @param {Element} picture @param {View} view @param {Rail} rail @param {number} y @param {boolean} isChosen */
function drawRail(picture, view, rail, y, isChosen) {
  label(picture, `end ${isChosen ? "strong" : DEATHS.includes(rail.name) ? "harm" : ""}`, view.left - 8, y, spaced(rail.name));
  rule(picture, "grid", view.left, y + 0.5, view.right, y + 0.5);
  view.stretch(picture, "band bounds", rail.earliest, rail.latest, y - 3, 7);
  for (const x of new Set(rail.each.filter((at) => view.holds(at)).map((at) => Math.round(view.x(at))))) {
    rule(picture, "rule", x, y - 3, x, y + 4);
  }
  const x = view.x(rail.at);
  const inView = view.holds(rail.at);
  if (inView) shape(picture, "circle", rail.estimated ? "hollow" : "fill observed", { cx: x, cy: y + 0.5, r: 3.8 });
  if (isChosen) return;
  const [first, last] = [rail.each[0], rail.each[rail.each.length - 1]];
  const isSpread = view.x(last) - view.x(first) > 24;
  const time = `${rail.rough ? "~ " : ""}${isSpread ? `${offset(first)} to ${offset(last)}` : offset(rail.at)}`;
  const text = inView ? time : rail.at < view.from ? `‹ ${time}` : `${time} ›`;
  const [after, width] = [Math.max(view.x(rail.latest), x) + 6, text.length * 5.8 + 8];
  const left = after + width < view.right ? after : Math.max(view.x(rail.earliest) - 6 - width, view.left);
  box(picture, "fill blank", left, y - 6, width, 13);
  label(picture, "middle", left + width / 2, y, text);
}

/**
 * Tints the phases between the median moments.
 * @param {Element} picture
 * @param {View} view
 * @param {Rail[]} rails
 * @param {Panel} panel
 */
function drawPhases(picture, view, rails, panel) {
  const at = (/** @type {string} */ name) => rails.find((rail) => rail.name === name)?.at;
  /** @type {[string, number | undefined, number | undefined][]} */
  const phases = [
    ["starting", at("created"), at("ready")],
    ["hook", at("deleted"), at("signal")],
    ["draining", at("signal"), at("exited")],
    ["gone", at("exited"), view.whole.to],
  ];
  for (const [phase, from, to] of phases) {
    if (from === undefined || to === undefined) continue;
    view.stretch(picture, `tint ${phase}`, from, to, panel.top, panel.bottom - panel.top);
    view.stretch(picture, `fill ${phase}`, from, to, panel.top, 2);
    if (view.x(to) - view.x(from) > 60) label(picture, "", view.x(from) + 6, panel.top + 11, phase);
  }
}

/** @param {Rail} rail @returns {Card} */
function railCard(rail) {
  return {
    title: `${spaced(rail.name)}, in ${counted(rail.each.length, "pod")}`,
    rows: [
      ["median", `${rail.rough ? "~ " : ""}${offset(rail.at)}`],
      ["bounds", `${offset(rail.earliest)} to ${offset(rail.latest)}`],
      ["source", rail.sources.join(", ")],
    ],
  };
}
