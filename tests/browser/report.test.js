import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

const FIXTURES = fileURLToPath(new URL("../fixtures/format-1", import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), "draingauge-browser-"));
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });

after(async () => {
  await browser.close();
  rmSync(scratch, { recursive: true });
});

/** Opens a stored run's report for `use`. The page must raise no error and ask for nothing but itself. */
async function withReport(fixture, use, options = {}) {
  const out = join(scratch, fixture);
  const made = spawnSync(process.env.DRAINGAUGE, ["report", join(FIXTURES, fixture), "--out", out]);
  assert.ok([0, 1, 3].includes(made.status), `${made.error ?? made.stderr}`);
  const url = pathToFileURL(join(out, "report.html")).href;
  const page = await browser.newPage({ viewport: { width: 1200, height: 900 }, offline: true, ...options });
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => problems.push(message.text()));
  page.on("request", (request) => request.url() === url || problems.push(request.url()));
  await page.goto(url);
  await use(page, JSON.parse(readFileSync(join(out, "summary.json"), "utf8")));
  await page.close();
  assert.deepEqual(problems, []);
}

/** The stretch of time that a chart shows, in microseconds. */
async function shown(page, chart) {
  const [from, to] = (await page.getAttribute(chart, "data-shown")).split(" ").map(Number);
  return { from, to, length: to - from };
}

async function pointAt(locator) {
  await locator.scrollIntoViewIfNeeded();
  const { x, y, width, height } = await locator.boundingBox();
  await locator.page().mouse.move(x + width / 2, y + height / 2);
}

async function clickAt(locator) {
  await pointAt(locator);
  await locator.page().mouse.down();
  await locator.page().mouse.up();
}

for (const fixture of ["fail", "pass", "inconclusive", "odd-names"]) {
  test(`${fixture}: the verdict, findings and gaps come before the charts, which fit a phone`, () =>
    withReport(fixture, async (page, summary) => {
      assert.equal(await page.textContent("#verdict"), summary.verdict);
      const text = await page.textContent("main");
      const said = [
        summary.headline,
        ...summary.findings.map((it) => it.evidence),
        ...summary.untested.map((it) => it.text),
      ];
      for (const sentence of [...said, ...summary.doubts.map((it) => it.reason)]) {
        assert.ok(text.slice(0, text.indexOf("Timeline")).includes(sentence.replaceAll("`", "")), sentence);
      }
      await page.setViewportSize({ width: 390, height: 800 });
      await page.waitForFunction(() => document.querySelector("#timeline-chart svg").viewBox.baseVal.width < 390);
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
      for (const button of await page.locator(".choices button").all()) await button.click();
    }));
}

test("the signature picture measures from the chosen moment, and shows an estimate as one", () =>
  withReport("fail", async (page) => {
    const chart = page.locator("#signature-chart");
    assert.match(await page.textContent("#signature-caption"), /“deleted”, pooled over 2 pods/);
    assert.equal(await chart.locator("circle.hollow").count(), 1);
    await pointAt(chart.locator("circle.hollow"));
    assert.match(await page.textContent("#tip"), /^signal, in 2 pods.*median~.*bounds.*sourceestimate$/);
    await pointAt(chart.locator("rect.failed").first());
    assert.match(await page.textContent("#tip"), /from deleted.*of which [1-9]\d* failed/);

    const before = await shown(page, "#signature-chart");
    await page.getByRole("button", { name: "gone", exact: true }).click();
    assert.ok((await shown(page, "#signature-chart")).from < before.from);
    await page.getByRole("button", { name: "signal", exact: true }).click();
    assert.match(await page.textContent("#signature-caption"), /“signal”, which is an estimate/);
  }));

test("the timeline has a lane for each pod and a mark for each failure, which shows its record", () =>
  withReport("fail", async (page, summary) => {
    const chart = page.locator("#timeline-chart");
    const lanes = await chart.locator(".name").allTextContents();
    assert.ok(
      summary.terminations.every(({ pod }) => lanes.includes(pod)),
      `${lanes}`,
    );
    assert.equal(await chart.locator(".mark.failed").count(), summary.judged.failed);

    const record = /(refused|connect-timeout).*causerouting-lag.*podweb-\S+ \(conntrack\).*signal ~/;
    await pointAt(chart.locator(".mark.failed").first());
    assert.match(await page.textContent("#tip"), record);
    await clickAt(chart.locator(".mark.failed").first());
    await page.mouse.move(0, 0);
    assert.ok(await page.isHidden("#tip"));
    const kept = await page.textContent("#record");
    assert.match(kept, record);
    await page.getByRole("button", { name: "Next failure" }).click();
    assert.notEqual(await page.textContent("#record"), kept);
  }));

test("the timeline zooms by dragging, by keys and to a pod, and comes back", () =>
  withReport("fail", async (page, summary) => {
    const chart = page.locator("#timeline-chart");
    const whole = await shown(page, "#timeline-chart");
    await pointAt(chart);
    await page.mouse.down();
    const { x, y, width } = await chart.boundingBox();
    await page.mouse.move(x + width * 0.7, y + 60);
    await page.mouse.up();
    const dragged = await shown(page, "#timeline-chart");
    assert.ok(dragged.length < whole.length / 3 && dragged.from > whole.from);

    await chart.press("ArrowRight");
    assert.ok((await shown(page, "#timeline-chart")).from > dragged.from);
    await chart.press("+");
    assert.ok(Math.abs((await shown(page, "#timeline-chart")).length - dragged.length / 2) < 3);
    await chart.press("Escape");
    assert.deepEqual(await shown(page, "#timeline-chart"), whole);

    const { pod, moments } = summary.terminations[1];
    await clickAt(chart.getByText(pod));
    const near = await shown(page, "#timeline-chart");
    assert.ok(
      near.length < whole.length && near.from < moments.deleted.atMs * 1000 && moments.exited.atMs * 1000 < near.to,
    );
  }));

test("the histograms account for the chosen traffic's requests", () =>
  withReport("fail", async (page, summary) => {
    for (const { name, requests } of summary.traffic) {
      await page.locator("#histograms-traffic").getByRole("button", { name }).click();
      const figures = await page.locator("#histograms-chart .figure").allTextContents();
      const total = (column) =>
        figures.filter((_, at) => at % 5 === column).reduce((sum, it) => sum + +it.replace(",", ""), 0);
      assert.deepEqual([total(0), total(1)], [requests.ok, requests.failed]);
    }
  }));

test("the fix is copied as it stands", () =>
  withReport(
    "fail",
    async (page, summary) => {
      await page.getByRole("button", { name: "Copy" }).click();
      await page.getByRole("button", { name: "Copied" }).waitFor();
      assert.equal(await page.evaluate(() => navigator.clipboard.readText()), summary.findings[0].yaml);
    },
    { permissions: ["clipboard-read", "clipboard-write"] },
  ));

test("the page follows a dark system, and can be switched to light", () =>
  withReport(
    "pass",
    async (page) => {
      const red = () => page.evaluate(() => +getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]);
      assert.ok((await red()) < 50);
      await page.click("#theme");
      assert.ok((await red()) > 200);
    },
    { colorScheme: "dark" },
  ));

test("markup in a name stays text, many pods come in pages, and a cut stream has its record", () =>
  withReport("odd-names", async (page, summary) => {
    assert.equal(await page.textContent("nav b"), summary.name);
    assert.equal(await page.locator("#timeline-chart .name").count(), 20);
    await page.getByRole("button", { name: "Next pods" }).click();
    assert.match(await page.textContent("#timeline-pages"), /pods 21–/);
    await page.getByRole("button", { name: "Previous pods" }).click();

    await clickAt(page.locator("#timeline-chart .mark.cut").first());
    assert.ok((await page.textContent("#record")).startsWith(`${summary.traffic[1].name}: stream cut`));
    assert.match(summary.traffic[1].name, /<img/);
    assert.equal(await page.locator("img").count(), 0);
  }));

test("without scripts the verdict and the tables still show", () =>
  withReport(
    "fail",
    async (page, summary) => {
      assert.ok(await page.isVisible("#verdict"));
      assert.equal(await page.locator("#grace .spent").count(), summary.terminations.length);
    },
    { javaScriptEnabled: false },
  ));
