// One traffic's latencies, with a row for each phase.

const PHASES = ["starting", "steady", "hook", "draining", "gone", "unknown"];
const ROW_HEIGHT = 52;
const HEAD_HEIGHT = 18;

/** How many of some histograms' requests lie in a bin. @param {Histogram[]} histograms @param {number} bin */
function inBin(histograms, bin) {
  return sum(histograms.map((histogram) => histogram.bins.find((it) => it[0] === bin)?.[1] ?? 0));
}

class Histograms {
  chart = byId("histograms-chart");
  /** @type {Histogram[][]} */
  rows = [];
  plot = { left: 70, right: 0, firstBin: 0, binWidth: 1 };

  constructor() {
    const traffic = [...new Set(data.histograms.map((histogram) => histogram.traffic))];
    const failures = traffic.map((id) =>
      sum(data.histograms.filter((it) => it.traffic === id && it.outcome !== "ok").map((it) => it.count)),
    );
    const first = failures.indexOf(most(failures));
    choices(
      byId("histograms-traffic"),
      traffic.map((id) => data.traffic[id]),
      first,
      (index) => {
        this.choose(traffic[index]);
        this.draw();
      },
    );
    this.choose(traffic[first]);
    new Cursor(this.chart, { point: (x, y) => this.point(x, y), rows: () => this.places() });
    keepDrawn(this.chart, () => this.draw());
  }

  /** @param {number} traffic */
  choose(traffic) {
    const own = data.histograms.filter((histogram) => histogram.traffic === traffic);
    this.rows = PHASES.map((phase) => own.filter((it) => it.phase === phase)).filter((row) => row.length > 0);
  }

  /** @returns {Row[]} */
  places() {
    const { left, firstBin, binWidth } = this.plot;
    return this.rows.map((row, index) => {
      const bins = [...new Set(row.flatMap((it) => it.bins.map(([bin]) => bin)))].sort((a, b) => a - b);
      return { y: HEAD_HEIGHT + (index + 1) * ROW_HEIGHT - 6, xs: bins.map((bin) => left + (bin - firstBin + 0.5) * binWidth) };
    });
  }

  /** @param {number} x @param {number} y @returns {Card | undefined} */
  point(x, y) {
    const row = this.rows[Math.floor((y - HEAD_HEIGHT) / ROW_HEIGHT)];
    const bin = this.plot.firstBin + Math.floor((x - this.plot.left) / this.plot.binWidth);
    if (!row || inBin(row, bin) === 0) return undefined;
    const [from, to] = [bin, bin + 1].map((edge) => lasting(10 ** (edge / data.binsInADecade)));
    return {
      title: `${row[0].phase}: ${from} to ${to}`,
      rows: row.map((it) => [it.outcome, inBin([it], bin) > 0 && count(inBin([it], bin))]),
    };
  }

  draw() {
    const { plot, rows } = this;
    const bottom = HEAD_HEIGHT + rows.length * ROW_HEIGHT;
    const picture = freshPicture(this.chart, bottom + 22);
    const width = this.chart.clientWidth;
    const headings = width > 700 ? ["ok", "failed", "p50", "p99", "max"] : ["failed", "p99"];
    const column = (/** @type {number} */ index) => width - (headings.length - 1 - index) * 64;
    headings.forEach((heading, index) => label(picture, "end", column(index), 6, heading));

    const { low, high } = decades(
      rows.flat().flatMap((it) => it.bins.map(([bin]) => 10 ** ((bin + 0.5) / data.binsInADecade))),
    );
    const bins = Array.from(
      { length: (high - low) * data.binsInADecade },
      (_, index) => low * data.binsInADecade + index,
    );
    plot.right = Math.max(column(0) - 64, plot.left + 1);
    plot.firstBin = bins[0];
    plot.binWidth = (plot.right - plot.left) / bins.length;
    const x = (/** @type {number} */ bin) => plot.left + (bin - plot.firstBin) * plot.binWidth;
    for (let power = low; power <= high; power += Math.ceil(44 / plot.binWidth / data.binsInADecade)) {
      const at = Math.round(x(power * data.binsInADecade)) + 0.5;
      rule(picture, "grid", at, HEAD_HEIGHT, at, bottom + 4);
      label(picture, "middle", at, bottom + 13, lasting(10 ** power));
    }

    rows.forEach((row, index) => {
      const floor = HEAD_HEIGHT + (index + 1) * ROW_HEIGHT;
      const [ok, failed] = [row.find((it) => it.outcome === "ok"), row.filter((it) => it.outcome !== "ok")];
      // A request or two must not look like a crowd.
      const tallest = most([8, ...bins.map((bin) => inBin(row, bin))]);
      const height = (/** @type {number} */ number) => Math.max(2, (number / tallest) * (ROW_HEIGHT - 10));
      label(picture, "strong", 0, floor - 14, row[0].phase);
      rule(picture, "grid", 0, floor + 0.5, width, floor + 0.5);
      for (const bin of bins) {
        const [all, lost] = [inBin(row, bin), inBin(failed, bin)];
        const barWidth = Math.max(plot.binWidth - 1, 1);
        if (all > lost) box(picture, `fill ${row[0].phase}`, x(bin), floor - height(all), barWidth, height(all));
        if (lost > 0) box(picture, "fill failed", x(bin), floor - height(lost), barWidth, height(lost));
      }
      const lost = sum(failed.map((it) => it.count));
      /** @type {Record<string, string | undefined>} */
      const cells = {
        ok: count(ok?.count ?? 0),
        failed: count(lost),
        ...(ok && { p50: lasting(ok.p50), p99: lasting(ok.p99), max: lasting(ok.max) }),
      };
      headings.forEach((heading, at) => {
        label(
          picture,
          `end figure ${heading === "failed" && lost > 0 ? "harm" : ""}`,
          column(at),
          floor - 14,
          cells[heading] ?? "-",
        );
      });
    });
  }
}
