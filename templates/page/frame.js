// What every page has: the switch between light and dark, and the Copy buttons.

document.getElementById("theme")?.addEventListener("click", () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
});

for (const copy of document.querySelectorAll(".copy")) {
  copy.addEventListener("click", async () => {
    const yaml = copy.previousElementSibling ?? copy;
    try {
      await navigator.clipboard.writeText(yaml.textContent ?? "");
      copy.textContent = "Copied";
    } catch {
      // A page that a CI system serves over plain HTTP has no clipboard.
      getSelection()?.selectAllChildren(yaml);
      copy.textContent = "Selected";
    }
  });
}
