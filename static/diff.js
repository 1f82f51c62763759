// Loads each file of the diff as the reader nears it, unfolds context in place, and selects lines.
//
// A file's `data-search` is its whole state, and the server draws it from that. One whose `data-revision` is
// not the page's has yet to be loaded, or is from before the review's latest news.

const ROW_PIXELS = 20;
const ROWS_AROUND_AN_EDIT = 7;
const LINE_ID = /^(file-[0-9a-f]+)-([LR])(\d+)$/;

/** The request for each file that is on its way. @type {WeakMap<Element, AbortController>} */
const requests = new WeakMap();
/** The line that a click with Shift extends from. @type {string | undefined} */
let pivot;

const near = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (!isIntersecting || !(target instanceof HTMLElement)) continue;
      near.unobserve(target);
      if (!requests.has(target)) load(target, target.dataset.search ?? "");
    }
  },
  { rootMargin: "1200px 0px" },
);

const revision = () => Number(document.getElementById("diff-revision")?.dataset.revision);
const runUrl = () => document.getElementById("diffs")?.dataset.run;

function watch() {
  for (const file of document.querySelectorAll(".file[data-revision]")) {
    if (!(file instanceof HTMLElement) || Number(file.dataset.revision) >= revision()) continue;
    // Keeping its room spares the page a jump when it arrives.
    const [lines, edits] = file.dataset.rows?.split(" ").map(Number) ?? [];
    if (lines) file.style.minHeight = `${(lines + edits * ROWS_AROUND_AN_EDIT) * ROW_PIXELS}px`;
    near.observe(file);
  }
}

/**
 * @param {HTMLElement} file
 * @param {string} search
 * @param {Element | null} [steady] what must stay where it is on the screen
 * @returns {Promise<boolean>} whether the file now shows `search`
 */
async function load(file, search, steady) {
  requests.get(file)?.abort();
  const request = new AbortController();
  requests.set(file, request);
  file.ariaBusy = "true";
  const asked = revision();
  try {
    const response = await fetch(`${runUrl()}/diff${search}`, { signal: request.signal });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const fresh = page.getElementById(file.id);
    if (!fresh) throw new Error(response.redirected ? "You are signed out." : `Status ${response.status}.`);
    file.dataset.revision = String(Math.max(asked, Number(fresh.dataset.revision)));
    file.dataset.search = fresh.dataset.search;
    fill(file, fresh, steady);
    return true;
  } catch (error) {
    if (!request.signal.aborted) complain(file, search, error);
    return false;
  } finally {
    if (requests.get(file) === request) {
      requests.delete(file);
      file.ariaBusy = null;
    }
  }
}

/**
 * @param {HTMLElement} file
 * @param {HTMLElement} fresh
 * @param {Element | null} [steady]
 */
function fill(file, fresh, steady) {
  const held = steady ?? firstInSight();
  const [id, before] = [held?.id ?? "", held?.getBoundingClientRect().top ?? 0];
  const hadFocus = file.contains(document.activeElement);
  // A card may be open, or hold what the reader has typed.
  for (const card of file.querySelectorAll(".finding[id]")) {
    fresh.querySelector(`#${CSS.escape(card.id)}`)?.replaceWith(card);
  }
  file.replaceChildren(...fresh.childNodes);
  delete file.dataset.rows;
  file.style.minHeight = "";
  file.toggleAttribute("hx-morph-skip", true);
  Reflect.get(window, "htmx")?.process(file);
  if (hadFocus) file.focus({ preventScroll: true });
  const after = document.getElementById(id)?.getBoundingClientRect().top;
  if (after !== undefined) scrollBy(0, after - before);
}

/** What the reader looks at: the target of the address, or the first line or file that starts on the screen. */
function firstInSight() {
  const starts = (/** @type {Element} */ element) => {
    const { top } = element.getBoundingClientRect();
    return top > -1 && top < innerHeight;
  };
  const target = document.getElementById(location.hash.slice(1));
  if (target && starts(target)) return target;
  const files = [...document.querySelectorAll(".file")];
  const file = files.find((each) => each.getBoundingClientRect().bottom > 0);
  return [...(file?.querySelectorAll(".number a[id]") ?? [])].find(starts) ?? files.find(starts);
}

/**
 * @param {HTMLElement} file
 * @param {string} search
 * @param {unknown} error
 */
function complain(file, search, error) {
  const [banner, again] = [document.createElement("p"), document.createElement("a")];
  Object.assign(again, { href: `${runUrl()}${search}#${file.id}`, textContent: "Try again" });
  Object.assign(banner, { className: "banner failed", role: "alert" });
  banner.append(`This file did not load. ${error instanceof Error ? error.message : ""} `, again);
  file.querySelector(":scope > .banner")?.remove();
  file.querySelector("header")?.after(banner);
}

/**
 * @param {HTMLElement} file
 * @param {string} id of a line
 * @param {boolean} extend
 */
function select(file, id, extend) {
  const [, , side, line] = id.match(LINE_ID) ?? [];
  const prefix = `${file.id}-${side}`;
  if (!extend || !pivot?.startsWith(prefix)) pivot = id;
  const [first, last] = [Number(pivot.slice(prefix.length)), Number(line)].sort((a, b) => a - b);

  for (const row of document.querySelectorAll(".diff .selected")) row.classList.remove("selected");
  const [start, end] = [first, last].map((at) => document.getElementById(prefix + at)?.closest("tr"));
  for (let row = /** @type {Element | null | undefined} */ (start); row; row = row.nextElementSibling) {
    if (row.matches(".line")) row.classList.add("selected");
    if (row === end) break;
  }
  for (const other of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(".file"))) {
    const search = new URLSearchParams(other.dataset.search);
    search.delete("lines");
    if (other === file) search.set("lines", side + (first === last ? first : `${first}-${last}`));
    other.dataset.search = `?${search}`;
  }
  file.toggleAttribute("hx-morph-skip", true);
  history.replaceState(null, "", `${runUrl()}${file.dataset.search}#${prefix}${first}`);
}

/** An address may name a line in its fragment alone, of a file that is not loaded or has the line folded. */
async function followFragment() {
  const [id, fileId, side, line] = location.hash.slice(1).match(LINE_ID) ?? [];
  const file = document.getElementById(fileId ?? "");
  if (!id || !file) return;
  pivot = id;
  if (document.getElementById(id)) return;
  const search = new URLSearchParams(file.dataset.search);
  search.set("lines", side + line);
  file.scrollIntoView();
  if (await load(file, `?${search}`)) document.getElementById(id)?.scrollIntoView();
}

document.addEventListener("click", (event) => {
  const target = event.target instanceof Element ? event.target : null;
  const link = target?.closest(".diff .number a[id], .file [data-load]");
  const file = link?.closest(".file");
  if (!(link instanceof HTMLAnchorElement) || !(file instanceof HTMLElement)) return;
  if (event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (link.id) return select(file, link.id, event.shiftKey);

  const search = new URLSearchParams(file.dataset.search);
  const show = new URLSearchParams(link.search).get("show");
  if (show) search.set("show", show);
  // New lines open towards the arrow, away from the lines that the reader has before them.
  const fold = link.closest("tr");
  const beside = link.textContent?.startsWith("↑") ? fold?.nextElementSibling : fold?.previousElementSibling;
  load(file, `?${search}`, beside?.querySelector(".number a[id]") ?? file);
});

addEventListener("hashchange", followFragment);
// The filter and the review's live stream both put other files into the page.
new MutationObserver(watch).observe(document.body, { subtree: true, attributeFilter: ["data-revision"] });
document.addEventListener("htmx:after:settle", watch);
watch();
followFragment();
