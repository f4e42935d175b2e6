// Starts the report.

if (document.getElementById("signature")) new Signature();
const timeline = new Timeline();
if (document.getElementById("histograms")) new Histograms();

// A pod's name in a table opens its panel.
const podsByName = new Map(data.pods.map((pod) => [pod.name, pod]));
for (const cell of document.querySelectorAll("td.code, td > .code")) {
  const pod = podsByName.get(cell.textContent ?? "");
  if (!pod) continue;
  cell.replaceChildren();
  button(cell, pod.name, () => timeline.panel?.open(pod)).className = "link";
}
