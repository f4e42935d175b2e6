// Builds elements. Text only ever goes in through textContent.

/** @typedef {{title: string, rows: [name: string, value: string | false | null | undefined][]}} Card */

/** @param {string} id */
function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/** @param {Element} parent @param {string} tag @param {string} [text] */
function add(parent, tag, text = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  return element;
}

/**
 * @param {Element} parent
 * @param {string} tag
 * @param {string} classes
 * @param {Record<string, number | string>} attributes
 */
function shape(parent, tag, classes, attributes) {
  const element = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries({ class: classes, ...attributes })) element.setAttribute(name, `${value}`);
  return element;
}

/** @param {Element} parent @param {string} classes @param {number} x @param {number} y @param {string} text */
function label(parent, classes, x, y, text) {
  shape(parent, "text", classes, { x, y: y + 4 }).textContent = text;
}

/**
 * @param {Element} parent
 * @param {string} classes
 * @param {number} x1
 * @param {number} y1
 * @param {number} x2
 * @param {number} y2
 */
function rule(parent, classes, x1, y1, x2, y2) {
  shape(parent, "line", classes, { x1, y1, x2, y2 });
}

/**
 * @param {Element} parent
 * @param {string} classes
 * @param {number} x
 * @param {number} y
 * @param {number} width
 * @param {number} height
 */
function box(parent, classes, x, y, width, height, rx = 0) {
  shape(parent, "rect", classes, { x, y, width: Math.max(width, 0), height, rx });
}

/** Replaces a chart's picture with an empty one. @param {HTMLElement} chart @param {number} height */
function freshPicture(chart, height) {
  const old = chart.querySelector("svg");
  const picture = shape(chart, "svg", "", { width: "100%", viewBox: `0 0 ${chart.clientWidth} ${height}` });
  old?.remove();
  return picture;
}

/**
 * @param {Element} parent
 * @param {string} text
 * @param {() => void} action
 * @param {string} [name] For a text that is only a sign.
 */
function button(parent, text, action, name) {
  const element = add(parent, "button", text);
  if (name) element.ariaLabel = element.title = name;
  element.addEventListener("click", action);
  return element;
}

/**
 * Buttons of which one is pressed.
 * @param {Element} parent
 * @param {string[]} texts
 * @param {number} first
 * @param {(index: number) => void} choose
 */
function choices(parent, texts, first, choose) {
  const press = (/** @type {number} */ chosen) =>
    buttons.forEach((it, index) => (it.ariaPressed = `${index === chosen}`));
  const buttons = texts.map((text, index) =>
    button(parent, text, () => {
      press(index);
      choose(index);
    }),
  );
  press(first);
}

/** @param {HTMLElement} parent @param {Card | undefined} card */
function showCard(parent, card) {
  parent.replaceChildren();
  parent.hidden = !card;
  if (!card) return;
  add(parent, "b", card.title);
  const list = add(parent, "dl");
  for (const [name, value] of card.rows) {
    if (!value) continue;
    add(list, "dt", name);
    add(list, "dd", value);
  }
}

/**
 * Shows a card beside a point of the window, and never on it; or shows none.
 * @param {Card | undefined} card @param {number} x @param {number} y
 */
function showTip(card, x, y) {
  const tip = byId("tip");
  showCard(tip, card);
  tip.style.left = "0";
  const [width, height] = [tip.offsetWidth, tip.offsetHeight];
  const left = x + 24 + width < innerWidth ? x + 16 : Math.max(x - 16 - width, 4);
  const top = y + 24 + height < innerHeight ? y + 16 : Math.max(y - 16 - height, 4);
  Object.assign(tip.style, { left: `${left + scrollX}px`, top: `${top + scrollY}px` });
}

/** @param {Element} chart @param {MouseEvent} event */
function pointIn(chart, event) {
  const { left, top } = chart.getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

/** Calls `draw` now, and whenever the chart's width changes. @param {HTMLElement} chart @param {() => void} draw */
function keepDrawn(chart, draw) {
  let width = chart.clientWidth;
  draw();
  addEventListener("resize", () => {
    if (width !== chart.clientWidth) draw();
    width = chart.clientWidth;
  });
}
