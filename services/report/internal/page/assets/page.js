// @ts-check
// This script only adds conveniences. The page can be read, and its plots are drawn, without it.

/** The least time between a live page's requests, in milliseconds. */
const pollEvery = 1500;

/** @type {(selector: string) => HTMLElement[]} */
const all = (selector) => Array.from(document.querySelectorAll(selector));

/** Shows the controls that need this script. */
function showControls() {
  for (const control of all("#theme, #copy, #slider")) control.hidden = false;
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

/**
 * Puts a newer page in place of this one, and keeps what the reader had opened.
 * @param {HTMLElement} main
 * @param {string} html
 */
function replace(main, html) {
  const next = new DOMParser().parseFromString(html, "text/html").querySelector("main");
  const open = all("details[open]").map((details) => details.id);
  const slider = () => /** @type {HTMLInputElement | undefined} */ (all("#slider")[0]);
  const before = slider();
  main.replaceChildren(...Array.from(next?.childNodes ?? []));
  for (const id of open) document.getElementById(id)?.setAttribute("open", "");
  showControls();
  const after = slider();
  if (before && after && before.value !== before.max) {
    after.value = before.value;
    showMoment(after.valueAsNumber);
  }
}

/**
 * Polls the server, and replaces the page whenever it has changed.
 * @param {HTMLElement} main
 */
async function follow(main) {
  const [offline] = all("#offline");
  for (let began = performance.now(); ; ) {
    // The server may share a host with the trials, so a page that is slow to draw asks less often.
    const pause = Math.min(Math.max(pollEvery, 10 * (performance.now() - began)), 30_000);
    await new Promise((resolve) => setTimeout(resolve, pause));
    began = performance.now();
    const busy = () => document.activeElement?.matches("form *") || getSelection()?.isCollapsed === false;
    if (document.hidden || busy()) continue;
    try {
      const reply = await fetch(location.href, { cache: "no-store", headers: { "If-None-Match": main.dataset.live ?? "" } });
      offline.hidden = reply.ok || reply.status === 304;
      if (reply.ok && !busy()) {
        replace(main, await reply.text());
        main.dataset.live = reply.headers.get("ETag") ?? "";
      }
    } catch {
      offline.hidden = false;
    }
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
});
document.addEventListener("toggle", ({ target }) => {
  const json = target instanceof Element && target.matches(".event") && target.querySelector("pre");
  if (json) json.textContent = indent(json.textContent ?? "");
}, true);

showControls();
if (location.hash) reveal(location.hash);
for (const main of all("main[data-live]")) void follow(main);
// This comes last, because reading storage throws in a sandboxed preview of the file.
setTheme(sessionStorage.getItem("theme"));
