// The pages of `compare`, `sweep` and `tune`, which share one template.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { FIXTURES, PHONE, ROOT, cutOff, made, withPage } from "./support.js";

test("a comparison has the report's theme switch and Copy button, and fits a phone", () => {
  const runs = ["fixed", "broken"].map((variant) => join(FIXTURES, `corpus/routing-lag-${variant}`));
  return withPage(
    join(made("compare", ...runs), "compare.html"),
    async (page) => {
      await page.tap("#theme");
      assert.ok((await page.evaluate(() => +getComputedStyle(document.body).backgroundColor.match(/\d+/)[0])) < 50);
      await page.getByRole("button", { name: "Copy" }).tap();
      await page.getByRole("button", { name: "Copied" }).waitFor();
      assert.match(await page.evaluate(() => navigator.clipboard.readText()), /^spec:\n.*preStop/s);
      assert.deepEqual(await cutOff(page), []);
    },
    { ...PHONE, permissions: ["clipboard-read", "clipboard-write"] },
  );
});

test("the published pages have no dead link, and fit a phone", async () => {
  const published = join(ROOT, "results/published");
  const pages = readdirSync(published, { recursive: true }).filter((name) => name.endsWith(".html"));
  assert.ok(pages.length > 0);
  for (const name of pages) {
    await withPage(join(published, name), async (page) => assert.deepEqual(await cutOff(page), []), PHONE);
  }
});
