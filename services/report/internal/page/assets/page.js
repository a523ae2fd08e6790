// @ts-check
// This script only adds conveniences. The page can be read, and its plots are drawn, without it.

/** The least time between a live page's requests, in milliseconds. */
const pollEvery = 1500;

/** How long a live page waits for an answer before it says that it is stale, in milliseconds. */
const patience = 4000;

/** @type {(selector: string) => HTMLElement[]} */
const all = (selector) => Array.from(document.querySelectorAll(selector));

/** Shows the controls that need this script. */
function showControls() {
  for (const control of all("#theme, #copy, #slider, #filter")) control.hidden = false;
}

/**
 * Scrolls to the element that a URL fragment names, and opens every <details> that contains it.
 * @param {string} fragment
 */
function reveal(fragment) {
  const target = document.getElementById(fragment.slice(1));
  for (let at = target; at; at = at.parentElement) {
    if (at instanceof HTMLDetailsElement) at.open = true;
  }
  target?.scrollIntoView();
}

/**
 * Shows the state at one stop of the time slider.
 * @param {number} stop
 */
function showMoment(stop) {
  const moments = all(".moments > li");
  moments.forEach((moment, i) => (moment.hidden = i !== stop));
  const decided = Number(moments[stop]?.dataset.verdicts);
  all(".chips > *").forEach((chip, i) => chip.classList.toggle("later", i >= decided));
}

/** @param {string | null} theme light, dark, or null for the system's */
function setTheme(theme) {
  if (theme) document.documentElement.dataset.theme = theme;
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (document.documentElement.dataset.theme ?? system) === "dark" ? "light" : "dark";
  setTheme(theme);
  sessionStorage.setItem("theme", theme);
}

/** @param {HTMLElement} button */
async function copyRecipe(button) {
  const [recipe] = all("#recipe");
  try {
    await navigator.clipboard.writeText(recipe.textContent ?? "");
    button.textContent = "Copied";
  } catch {
    // Browsers offer no clipboard over plain HTTP except on loopback, so select the text instead.
    getSelection()?.selectAllChildren(recipe);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

/**
 * Indents JSON without parsing it, which would round its 64-bit numbers.
 * @param {string} json
 */
function indent(json) {
  let depth = 0;
  const line = () => "\n" + "  ".repeat(depth);
  return json.replace(/"(?:\\.|[^"\\])*"|\[\]|\{\}|[[\]{},:]|\s+/g, (token) => {
    if (token === "{" || token === "[") return depth++, token + line();
    if (token === "}" || token === "]") return depth--, line() + token;
    return token === "," ? token + line() : token === ":" ? ": " : token.trim();
  });
}

/** Hides the rows of the list of sessions that lack one of the filter's words. */
function applyFilter() {
  const [filter] = all("#filter input");
  if (!(filter instanceof HTMLInputElement)) return;
  const words = filter.value.toLowerCase().split(/\s+/);
  const rows = all("#sessions tbody tr");
  for (const row of rows) {
    const text = `${row.id} ${row.textContent}`.toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
  for (const note of all("#no-match")) note.hidden = rows.some((row) => !row.hidden);
}

/**
 * Says which nodes of two versions of a page can be the same thing.
 * @param {Node} node
 */
function keyOf(node) {
  if (!(node instanceof Element)) return node.nodeName;
  return `${node.nodeName} ${node.id || (node.getAttribute("data-key") ?? node.classList[0])}`;
}

/**
 * Makes a node like its newer version, and touches only what differs. So the reader keeps the focus, the selection,
 * what they have typed, opened and scrolled.
 * @param {Node} node
 * @param {Node} next
 */
function update(node, next) {
  if (node.isEqualNode(next)) return;
  if (!(node instanceof Element && next instanceof Element)) {
    node.nodeValue = next.nodeValue;
    return;
  }
  if (node.matches(".event")) return; // An event never changes, and this script may have indented it.
  for (const name of new Set([...node.getAttributeNames(), ...next.getAttributeNames()])) {
    const value = next.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  /** @type {Map<string, ChildNode[]>} */
  const unused = new Map();
  for (const child of Array.from(node.childNodes).reverse()) {
    const key = keyOf(child);
    if (!unused.get(key)?.push(child)) unused.set(key, [child]);
  }
  const children = Array.from(next.childNodes, (child) => {
    const old = unused.get(keyOf(child))?.pop();
    if (old) update(old, child);
    return old ?? child;
  });
  for (const left of unused.values()) for (const child of left) child.remove();
  // An element loses its state when it moves, so the nodes around it move instead.
  let at = node.firstChild;
  for (const child of children) {
    const ahead = child instanceof Element && child.parentNode === node && at && at.compareDocumentPosition(child) & Node.DOCUMENT_POSITION_FOLLOWING;
    if (child === at || ahead) at = child.nextSibling;
    else node.insertBefore(child, at);
  }
}

/**
 * Brings this page up to a newer one.
 * @param {HTMLElement} main
 * @param {string} html
 */
function refresh(main, html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  const focused = document.activeElement;
  const slider = /** @type {HTMLInputElement | undefined} */ (all("#slider")[0]);
  const atEnd = slider?.value === slider?.max;
  update(main, page.querySelector("main") ?? main);
  document.title = page.title;
  showControls();
  applyFilter();
  if (slider && atEnd) slider.value = slider.max;
  if (slider) showMoment(slider.valueAsNumber);
  if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
}

/**
 * Polls the server, and updates the page whenever it has changed. While it cannot, the page says so.
 * @param {HTMLElement} main
 */
async function follow(main) {
  const [stale] = all("#stale");
  let version = main.dataset.live ?? "";
  let heard = new Date();
  const warn = (/** @type {string} */ cause) => {
    stale.textContent = `Not updated since ${heard.toLocaleTimeString()}. ${cause}`;
    stale.hidden = false;
  };
  for (let took = 0; ; ) {
    // The server may share a host with the trials, so a page that is slow to draw asks less often.
    await new Promise((resolve) => {
      setTimeout(resolve, Math.min(Math.max(pollEvery, 10 * took), 30_000));
      document.onvisibilitychange = resolve;
    });
    if (document.hidden) continue;
    const began = performance.now();
    const slow = setTimeout(warn, patience, "The server is not answering.");
    try {
      const reply = await fetch(location.href, { cache: "no-store", headers: { "If-None-Match": version }, signal: AbortSignal.timeout(60_000) });
      if (reply.ok) {
        refresh(main, await reply.text());
        version = reply.headers.get("ETag") ?? "";
      }
      if (reply.ok || reply.status === 304) [heard, stale.hidden] = [new Date(), true];
      else warn(reply.status === 401 ? "The token has changed. Reload the page to enter it." : `The server answers with status ${reply.status}.`);
    } catch {
      warn("The server cannot be reached. Is gainsay ui still running?");
    }
    clearTimeout(slow);
    // One late answer, as after a hang, does not slow the page down for long.
    took = Math.min(performance.now() - began, 2 * took + 200);
  }
}

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof Element)) return;
  if (target.id === "theme") switchTheme();
  if (target.id === "copy" && target instanceof HTMLElement) void copyRecipe(target);
  const href = target.closest("a")?.getAttribute("href");
  if (href?.startsWith("#")) reveal(href);
});
document.addEventListener("input", ({ target }) => {
  if (target instanceof HTMLInputElement && target.id === "slider") showMoment(target.valueAsNumber);
  else applyFilter();
});
document.addEventListener("toggle", ({ target }) => {
  const json = target instanceof Element && target.matches(".event") && target.querySelector("pre");
  if (json) json.textContent = indent(json.textContent ?? "");
}, true);

showControls();
applyFilter();
if (location.hash) reveal(location.hash);
for (const main of all("main[data-live]")) void follow(main);
// This comes last, because reading storage throws in a sandboxed preview of the file.
setTheme(sessionStorage.getItem("theme"));
