// The report with no mouse.

import assert from "node:assert/strict";
import { test } from "node:test";

import { PHONE, cutOff, isOnScreen, shown, withReport } from "./support.js";

async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

/** Presses Tab until the element has the focus. */
async function tabTo(locator) {
  for (let presses = 0; presses < 80; presses++) {
    if (await locator.evaluate((element) => element === document.activeElement)) return;
    await press(locator.page(), "Tab");
  }
  assert.fail(`Tab does not reach ${locator}`);
}

async function tap(locator) {
  await locator.evaluate((element) => element.scrollIntoView({ block: "center" }));
  const { x, y, width, height } = await locator.boundingBox();
  await locator.page().touchscreen.tap(x + width / 2, y + height / 2);
}

async function assertShows(page, part, pattern) {
  assert.match(await page.textContent(part), pattern);
  assert.ok(await isOnScreen(page.locator(part)), `${part} is not on screen`);
}

test("the keyboard alone reads each chart, steps through failures and opens a pod", () =>
  withReport("fail", async (page, summary) => {
    await tabTo(page.locator("#signature-chart"));
    await press(page, ...Array(4).fill("ArrowDown"));
    await assertShows(page, "#tip", /^signal, in 2 pods.*sourceestimate$/);
    await press(page, "Escape", "ArrowUp", "ArrowRight");
    await assertShows(page, "#tip", /from deleted.*of which/);

    await tabTo(page.getByRole("button", { name: "Next failure" }));
    await press(page, "Enter");
    await assertShows(page, "#kept", new RegExp(`1 of ${summary.judged.failed}.*routing-lag`, "s"));

    await tabTo(page.locator("#timeline-chart"));
    await press(page, "ArrowDown");
    await assertShows(page, "#tip", /scheduled\d+ ok/);
    await press(page, "ArrowDown", "ArrowDown");
    const worst = await page.inputValue("#pod-choice");
    await press(page, "ArrowRight", "Enter");
    await assertShows(page, "#record", new RegExp(summary.terminations[1].pod));
    assert.notEqual(await page.inputValue("#pod-choice"), worst);

    await tabTo(page.getByRole("button", { name: "Its pod" }));
    await press(page, "Enter", "Tab", "ArrowUp");
    assert.equal(await page.inputValue("#pod-choice"), worst);
    await assertShows(page, "#pod-moments", /signal~.*estimate/);

    await tabTo(page.locator("#histograms-chart"));
    await press(page, "ArrowDown", "ArrowRight");
    await assertShows(page, "#tip", /^steady: .* to .*ok\d+$/);
    await press(page, "Tab");
    assert.ok(await page.isHidden("#tip"));
  }));

test("a finger does the same on a phone, where no figure is off the side", () =>
  withReport(
    "fail",
    async (page, summary) => {
      await tap(page.locator("#signature-chart circle.hollow"));
      await assertShows(page, "#tip", /^signal, in 2 pods/);
      await tap(page.locator("#histograms-chart rect.failed").first());
      await assertShows(page, "#tip", /refused\d+/);

      await tap(page.locator("#timeline-chart .mark.failed").first());
      await assertShows(page, "#record", /routing-lag/);
      const whole = await shown(page, "#timeline-chart");
      for (const name of ["Next failure", "Zoom in", "Zoom in"]) {
        await page.locator("#timeline").getByRole("button", { name }).tap();
        for (const part of ["#kept", "#timeline-chart .chosen"]) assert.ok(await isOnScreen(page.locator(part)), name);
      }
      assert.ok((await shown(page, "#timeline-chart")).length < whole.length / 3);
      await page.getByRole("button", { name: "Close", exact: true }).tap();

      await tap(page.locator("#timeline-chart .name").nth(1));
      assert.ok((await page.inputValue("#pod-choice")).startsWith(summary.terminations[1].pod));
      await assertShows(page, "#pod-facts", /grace period/);
      assert.deepEqual(await cutOff(page), []);
    },
    PHONE,
  ));
