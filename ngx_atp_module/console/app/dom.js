// Building and updating elements. Text only ever goes in as text.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} [properties] A string is its class.
 * @param {Child[]} children
 */
export function h(tag, properties = {}, ...children) {
  const node = document.createElement(tag);
  Object.assign(node, typeof properties === 'string' ? { className: properties } : properties);
  node.append(...children.flatMap((child) => child || []));
  return node;
}

/**
 * An element of index.html.
 * @template {HTMLElement} [Type=HTMLElement]
 * @param {string} id
 * @param {new () => Type} [type]
 * @returns {Type}
 */
export function byId(id, type) {
  const node = document.getElementById(id);
  if (!(node instanceof (type ?? HTMLElement))) throw new TypeError(`The page lacks #${id}.`);
  return /** @type {Type} */ (node);
}

/**
 * Leaves equal text alone, so that a selection lasts and a screen reader stays quiet.
 * @param {Node} node
 * @param {string} text
 */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/**
 * Moves no child that is in its place, so that focus and typed values last.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function setChildren(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) {
    if (!wanted.has(child)) child.remove();
  }

  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

/**
 * The view that a map holds for a key, made on first use.
 * @template Key, View
 * @param {Map<Key, View>} views
 * @param {Key} key
 * @param {() => View} make
 */
export function viewOf(views, key, make) {
  const view = views.get(key) ?? make();
  views.set(key, view);
  return view;
}

/**
 * Wraps a function so that it runs at most once a frame.
 * @param {() => void} draw
 */
export function oncePerFrame(draw) {
  let requested = false;
  return () => {
    if (requested) return;
    requested = true;
    requestAnimationFrame(() => {
      requested = false;
      draw();
    });
  };
}

/**
 * A signal for each stretch of time that the tab is in view, which ends with that stretch.
 * @param {AbortSignal} signal Ends them all.
 */
export async function* whileVisible(signal) {
  while (!signal.aborted) {
    const stretch = new AbortController();
    const end = () => stretch.abort();

    signal.addEventListener('abort', end, { signal: stretch.signal });
    document.addEventListener('visibilitychange', end, { signal: stretch.signal });

    if (document.hidden)
      await new Promise((wake) => stretch.signal.addEventListener('abort', wake));
    else yield stretch.signal;
  }
}

/**
 * Keeps a growing area scrolled to its end, unless the reader has scrolled up.
 * @param {HTMLElement} scroller
 * @param {HTMLElement} content
 * @param {(following: boolean) => void} [onChange]
 * @returns {() => void} Goes to the end, and follows again.
 */
export function followEnd(scroller, content, onChange) {
  const SLACK = 24;
  let following = true;
  let top = 0;

  const follow = () => {
    following = true;
    scroller.scrollTop = scroller.scrollHeight;
    top = scroller.scrollTop;
    onChange?.(true);
  };
  const check = () => {
    const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < SLACK;
    following = atEnd || (following && scroller.scrollTop >= top);
    top = scroller.scrollTop;
    onChange?.(following);
  };
  const observer = new ResizeObserver(() => (following ? follow() : check()));

  scroller.addEventListener('scroll', check);
  scroller.addEventListener('click', ({ target }) => {
    // what the reader opens must come into sight, and stay there
    const details = target instanceof Element && target.closest('summary')?.closest('details');
    if (!details || details.open) return;
    following = false;
    details.addEventListener('toggle', () => details.scrollIntoView({ block: 'nearest' }), {
      once: true,
    });
  });
  observer.observe(content);
  observer.observe(scroller);
  return follow;
}
