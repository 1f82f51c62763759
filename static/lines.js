// Marks the lines that the address names, as in `#L10-L14`. Without it, a single line is still marked by CSS.

/** @returns {number[]} the first and the last, or nothing */
function named() {
  const [, from, to = from] = location.hash.match(/^#L(\d+)(?:-L?(\d+))?$/) ?? [];
  return from ? [Number(from), Number(to)].sort((left, right) => left - right) : [];
}

/** @param {boolean} scroll */
function mark(scroll) {
  for (const row of document.querySelectorAll(".listing .marked")) row.classList.remove("marked");
  const [first, last] = named();
  const start = document.getElementById(`L${first}`);
  for (let row = /** @type {Element | null} */ (start), line = first; row && line <= last; line++) {
    row.classList.add("marked");
    row = row.nextElementSibling;
  }
  if (scroll) start?.scrollIntoView();
}

document.querySelector(".listing")?.addEventListener("click", (event) => {
  const row = event.target instanceof Element && event.target.closest(".number")?.parentElement;
  if (!row || !(event instanceof MouseEvent) || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  const [[anchor], line] = [named(), Number(row.id.slice(1))];
  const isRange = event.shiftKey && anchor && anchor !== line;
  history.replaceState(
    null,
    "",
    isRange ? `#L${Math.min(anchor, line)}-L${Math.max(anchor, line)}` : `#L${line}`,
  );
  mark(false);
});
addEventListener("hashchange", () => mark(true));
mark(true);
