// Figures and names as the rest of the report writes them.

const MS = 1000;
const SECOND = 1000 * MS;

/** @param {number} number */
function count(number) {
  return Math.round(number).toLocaleString("en-US");
}

/** @param {number} number @param {string} noun */
function counted(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** About three digits, in the unit that suits. @param {number} time */
function lasting(time) {
  const size = Math.abs(time);
  if (size === 0) return "0 s";
  if (size < SECOND) return `${+(time / MS).toFixed(size < MS ? 2 : size < 10 * MS ? 1 : 0)} ms`;
  return `${+(time / SECOND).toFixed(size < 10 * SECOND ? 2 : 1)} s`;
}

/** A time before or after a moment. @param {number} time */
function offset(time) {
  return time === 0 ? "0" : `${time < 0 ? "−" : "+"}${lasting(Math.abs(time))}`;
}

/** A time on the run's clock. @param {number} time */
function clock(time) {
  return `${(time / SECOND).toFixed(3)} s`;
}

/** `listenerClosed` as `listener closed`. @param {string} moment */
function spaced(moment) {
  return moment.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
}

/** @param {Moment | undefined} moment */
function isEstimate(moment) {
  return moment?.[3] === "estimate";
}

/** Whether it is an estimate, or known only within wide bounds. @param {Moment} moment */
function isRough(moment) {
  return isEstimate(moment) || moment[2] - moment[1] > 250 * MS;
}

/** @param {number[]} numbers */
function sum(numbers) {
  return numbers.reduce((total, number) => total + number, 0);
}

/** Unlike `Math.max`, it takes any number of numbers. @param {number[]} numbers */
function most(numbers) {
  return numbers.reduce((a, b) => Math.max(a, b), -Infinity);
}

/** @param {number[]} numbers */
function least(numbers) {
  return numbers.reduce((a, b) => Math.min(a, b), Infinity);
}
