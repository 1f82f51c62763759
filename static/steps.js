// Walks a page's `data-step` sections by keyboard: j and k move, Enter opens, and / goes to the filter.

/** A section whose top is within this many pixels of the window's counts as reached. */
const SLACK = 24;

/** @param {1 | -1} direction */
function move(direction) {
  const steps = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("[data-step]")]);
  const isInSight = (/** @type {Element} */ step) => {
    const { top, bottom } = step.getBoundingClientRect();
    return bottom > SLACK && top < innerHeight;
  };
  const focused = steps.findIndex((step) => step.contains(document.activeElement) && isInSight(step));
  const reached = steps.findLastIndex((step) => step.getBoundingClientRect().top <= SLACK);
  const next = steps[(focused < 0 ? reached : focused) + direction];
  if (next) {
    next.focus({ preventScroll: true });
    next.scrollIntoView();
  } else {
    follow(document.querySelector(`.pager [rel=${direction > 0 ? "next" : "prev"}]`));
  }
}

/** @param {Element | null} link */
function follow(link) {
  if (link instanceof HTMLAnchorElement) link.click();
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || !(target instanceof Element)) return;
  if (target.matches("input, select, textarea")) return;
  const filter = document.querySelector(".filters [type=search]");
  if (key === "j" || key === "n") move(1);
  else if (key === "k" || key === "p") move(-1);
  else if (key === "Enter" && target.matches("[data-step]")) follow(target.querySelector("[data-open]"));
  else if (key === "/" && filter instanceof HTMLElement) filter.focus();
  else return;
  event.preventDefault();
});
