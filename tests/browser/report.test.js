import assert from "node:assert/strict";
import { test } from "node:test";

import { clickAt, cutOff, isOnScreen, pointAt, shown, withReport } from "./support.js";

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
      assert.deepEqual(await cutOff(page), []);
      for (const button of await page.locator(".bar .choices button").all()) await button.click();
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

    const record = /(refused|connect-timeout).*causerouting-lag.*podweb-\S+ \(conntrack\).*signal\s~/;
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
    assert.ok((await page.inputValue("#pod-choice")).startsWith(pod));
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

test("a pod's panel has its moments with their sources, and its own requests by phase", () =>
  withReport("fail", async (page, summary) => {
    const rows = (part) => page.$$eval(`${part} tr`, (all) => all.map((row) => [...row.cells].map((it) => it.textContent)));
    for (const { pod, moments, requests } of summary.terminations) {
      await page.locator("#grace").getByRole("button", { name: pod }).click();
      assert.ok(await isOnScreen(page.locator("#pod-choice")));
      const sources = (await rows("#pod-moments")).slice(1).map((row) => row[2]);
      assert.ok(Object.values(moments).every(({ source }) => sources.includes(source)));
      const phases = (await rows("#pod-traffic")).slice(1);
      assert.match(phases[0].join(), /^steady,[1-9]\d+,\d+,[\d.]+ ms/);
      assert.equal(phases.reduce((failed, row) => failed + +row[2], 0), requests.failed);
    }
  }));

test("streams that end on one spot are counted there, and the panel has each", () =>
  withReport("no-close-frame-broken", async (page, summary) => {
    const cut = Math.max(...summary.terminations.map(({ streams }) => streams.cut));
    assert.ok((await page.locator("#timeline-chart .crowd").allTextContents()).includes(`×${cut}`));
    await page.click("#pod summary");
    assert.equal(await page.locator("#pod details button.harm").count(), cut);
    await page.locator("#pod details button.harm").last().click();
    assert.match(await page.textContent("#record"), /stream cut/);
    assert.ok(await isOnScreen(page.locator("#kept")));
  }));

test("a kill has a mark and a record", () =>
  withReport("signal-ignored-broken", async (page, summary) => {
    const marks = page.locator("#timeline-chart .death");
    assert.equal(await marks.count(), summary.terminations.filter(({ killed }) => killed).length);
    await clickAt(marks.first());
    assert.match(await page.textContent("#record"), /: killed.*SIGKILL when the grace period ran out, exit code 137/);
  }));

test("among many pods, the next failure and its record are on screen, and a zoom keeps them there", () =>
  withReport("odd-names", async (page) => {
    const parts = ["#kept", "#timeline-chart .chosen", "#timeline-failures"].map((it) => page.locator(it));
    for (const name of ["Previous failure", "Next failure", "Next failure", "Zoom in", "Zoom in", "Zoom in", "Zoom out"]) {
      await page.locator("#timeline").getByRole("button", { name }).click();
      for (const part of parts) assert.ok(await isOnScreen(part), `${part} after ${name}`);
    }
  }));

test("the signature picture keeps its zoom when failures are counted the other way", () =>
  withReport("fail", async (page) => {
    await page.locator("#signature").getByRole("button", { name: "Zoom in" }).click({ clickCount: 3 });
    const zoomed = await shown(page, "#signature-chart");
    assert.ok(zoomed.from < 0 && zoomed.to > 0);
    await page.getByRole("button", { name: "when ended" }).click();
    assert.deepEqual(await shown(page, "#signature-chart"), zoomed);
  }));

test("lost jobs and dropped holds have marks, and a pod's log is on its lane and among its moments", () =>
  withReport("jobs", async (page, summary) => {
    const chart = page.locator("#timeline-chart");
    assert.equal(await chart.locator(".mark.job").count(), summary.work.lost);
    assert.equal(await chart.locator(".mark.dropped").count(), summary.terminations.length);
    await clickAt(chart.locator(".mark.job").first());
    assert.match(await page.textContent("#record"), /^jobs: job \d{15} was lost.*work-dropped/);
    assert.match(await page.textContent("#pod-facts"), /held requestsdropped.*jobs5 unfinished at the stop signal, 5 lost/);

    await pointAt(chart.locator(".printed").first());
    assert.match(await page.textContent("#tip"), /^replica-\d printed/);
    assert.match(await page.textContent("#pod-log"), /deleted.*<img src=x> \w+.*signal.*holds dropped/);
    assert.equal(await page.locator(".printed-log").first().textContent(), summary.findings[0].log.join("\n"));
    assert.equal(await page.locator("img").count(), 0);
  }));
