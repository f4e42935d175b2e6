// Pages of stored runs, open in Chromium.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const FIXTURES = join(ROOT, "tests/fixtures");
const scratch = mkdtempSync(join(tmpdir(), "draingauge-browser-"));
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });

after(async () => {
  await browser.close();
  rmSync(scratch, { recursive: true });
});

/** Runs draingauge with a new `--out` folder, and gives that folder. */
export function made(...words) {
  const out = mkdtempSync(join(scratch, "out-"));
  const run = spawnSync(process.env.DRAINGAUGE, [...words, "--out", out]);
  assert.ok([0, 1, 3].includes(run.status), `${run.error ?? run.stderr}`);
  return out;
}

/** Opens a page for `use`. It must raise no error, ask for nothing but itself, and link only to files that exist. */
export async function withPage(file, use, options = {}) {
  const url = pathToFileURL(file).href;
  const page = await browser.newPage({ viewport: { width: 1200, height: 900 }, offline: true, ...options });
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => problems.push(message.text()));
  page.on("request", (request) => request.url() === url || problems.push(request.url()));
  await page.goto(url);
  for (const link of await page.locator("a").all()) {
    const target = new URL(await link.getAttribute("href"), url);
    if (!existsSync(target)) problems.push(`a dead link to ${target}`);
  }
  await use(page);
  await page.close();
  assert.deepEqual(problems, []);
}

const reports = new Map();

/** The report of a stored run, which is named by its own folder among the fixtures. */
export function withReport(fixture, use, options) {
  const stored = ["format-1", "format-2", "corpus"].map((kind) => join(FIXTURES, kind, fixture)).find(existsSync);
  if (!reports.has(fixture)) reports.set(fixture, made("report", stored));
  const summary = JSON.parse(readFileSync(join(reports.get(fixture), "summary.json"), "utf8"));
  return withPage(join(reports.get(fixture), "report.html"), (page) => use(page, summary), options);
}

export const PHONE = { viewport: { width: 390, height: 720 }, hasTouch: true, isMobile: true };

/** Whether all of it is in the window, with nothing over its middle. */
export function isOnScreen(locator) {
  return locator.evaluate((element) => {
    const { left, top, right, bottom } = element.getBoundingClientRect();
    const over = document.elementFromPoint((left + right) / 2, (top + bottom) / 2);
    const isCovered = element.id !== "tip" && !(element.closest(".chart") ?? element).contains(over);
    return bottom > top && left >= 0 && top >= 0 && right <= innerWidth && bottom <= innerHeight && !isCovered;
  });
}

/** The texts of the cells and tiles that reach past the side of the window. */
export function cutOff(page) {
  return page.$$eval("td", (cells) =>
    cells.filter((cell) => cell.getBoundingClientRect().right > innerWidth).map((cell) => cell.textContent),
  );
}

/** The stretch of time that a chart shows, in microseconds. */
export async function shown(page, chart) {
  const [from, to] = (await page.getAttribute(chart, "data-shown")).split(" ").map(Number);
  return { from, to, length: to - from };
}

export async function pointAt(locator) {
  await locator.scrollIntoViewIfNeeded();
  const { x, y, width, height } = await locator.boundingBox();
  await locator.page().mouse.move(x + width / 2, y + height / 2);
}

export async function clickAt(locator) {
  await pointAt(locator);
  await locator.page().mouse.down();
  await locator.page().mouse.up();
}
