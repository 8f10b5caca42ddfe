// Panning, zooming and unfolding in place. Every page also works without this.

/** Below this, a diagram's text is too small to read. */
const LEAST_FIRST_SCALE = 0.75;
const MOST_SCALE = 2;
/** A press that moves further than this is a drag, and no click. */
const DRAG_PIXELS = 4;

/**
 * @param {HTMLElement} diagram
 * @returns {SVGSVGElement}
 */
function pictureOf(diagram) {
  return /** @type {SVGSVGElement} */ (diagram.firstElementChild);
}

/**
 * Scales a diagram, and keeps what is in the middle there.
 * @param {HTMLElement} diagram
 * @param {(scale: number, fitting: number) => number} choose
 */
function zoom(diagram, choose) {
  const picture = pictureOf(diagram);
  const { width, height } = picture.viewBox.baseVal;
  const before = picture.width.baseVal.value / width;
  const room = Number.parseFloat(getComputedStyle(diagram).maxHeight);
  const fitting = Math.min(1, diagram.offsetWidth / width, room / height);
  const scale = Math.min(MOST_SCALE, Math.max(fitting / 4, choose(before, fitting)));
  const [x, y] = [diagram.clientWidth / 2, diagram.clientHeight / 2];
  const [left, top] = [diagram.scrollLeft + x, diagram.scrollTop + y];
  picture.setAttribute("width", String(Math.floor(width * scale)));
  picture.setAttribute("height", String(Math.floor(height * scale)));
  diagram.scrollTo((left * scale) / before - x, (top * scale) / before - y);
}

/**
 * Shows a graph's controls, and brings `node` to the middle.
 * @param {Element} figure
 * @param {Element | null} node
 */
function prepare(figure, node) {
  const diagram = /** @type {HTMLElement} */ (figure.querySelector(".diagram"));
  figure.querySelector(".zoom")?.removeAttribute("hidden");
  zoom(diagram, (_, fitting) => Math.max(fitting, LEAST_FIRST_SCALE));
  const [frame, box] = [diagram, node ?? diagram].map((element) => element.getBoundingClientRect());
  diagram.scrollBy(
    box.left + box.width / 2 - frame.left - frame.width / 2,
    box.top + box.height / 2 - frame.top - frame.height / 2,
  );
}

/**
 * The part of a linked page that `selector` names. If there is none, the link is followed instead.
 * @param {string} href
 * @param {string} selector
 * @returns {Promise<Element | null>}
 */
async function fetchPart(href, selector) {
  const text = await fetch(href).then((response) => response.text(), () => "");
  const part = new DOMParser().parseFromString(text, "text/html").querySelector(selector);
  if (!part) {
    location.assign(href);
  }
  return part;
}

/** @param {Element} link */
async function unfoldOutline(link) {
  const list = await fetchPart(link.getAttribute("href") ?? "", ".outline > ul");
  const first = list?.querySelector("a");
  link.closest("li")?.replaceWith(...(list?.children ?? []));
  first?.focus({ preventScroll: true });
}

/** @param {Element} link */
async function unfoldGraph(link) {
  const href = link.getAttribute("href") ?? "";
  const beside = link.parentElement?.parentElement?.querySelector(".node a")?.getAttribute("href");
  const figure = await fetchPart(href, "#graph");
  if (figure) {
    document.querySelector("#graph")?.replaceWith(figure);
    history.replaceState(null, "", href);
    const nodes = /** @type {NodeListOf<SVGElement>} */ (figure.querySelectorAll(".node a"));
    const node = [...nodes].find((each) => each.getAttribute("href") === beside) ?? null;
    prepare(figure, node);
    node?.focus({ preventScroll: true });
  }
}

/** How far the mouse has moved since it was pressed in a diagram. */
let dragged = 0;

document.addEventListener("pointerdown", (press) => {
  const diagram = /** @type {Element} */ (press.target).closest(".diagram");
  dragged = 0;
  if (!diagram || press.pointerType !== "mouse" || press.button !== 0 || press.target === diagram) {
    return;
  }
  press.preventDefault();
  const released = new AbortController();
  const pan = (/** @type {PointerEvent} */ move) => {
    dragged += Math.abs(move.movementX) + Math.abs(move.movementY);
    diagram.scrollBy(-move.movementX, -move.movementY);
  };
  document.addEventListener("pointermove", pan, { signal: released.signal });
  document.addEventListener("pointerup", () => released.abort(), { signal: released.signal });
});

document.addEventListener("click", (click) => {
  const wasDrag = dragged > DRAG_PIXELS;
  dragged = 0;
  const target = /** @type {Element} */ (click.target);
  const factor = target.closest("[data-zoom]")?.getAttribute("data-zoom");
  const fold = target.closest("[data-unfolds], [data-redraws]");
  if (wasDrag) {
    click.preventDefault();
  } else if (factor) {
    const diagram = /** @type {HTMLElement} */ (document.querySelector(".diagram"));
    zoom(diagram, (scale, fitting) => (factor === "fit" ? fitting : scale * Number(factor)));
  } else if (fold && !click.ctrlKey && !click.metaKey && !click.shiftKey) {
    click.preventDefault();
    void (fold.hasAttribute("data-unfolds") ? unfoldOutline(fold) : unfoldGraph(fold));
  }
});

for (const figure of document.querySelectorAll("#graph")) {
  prepare(figure, figure.querySelector(".focus"));
}
