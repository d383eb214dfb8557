// Keeps the page current, and submits its forms. The server renders all HTML, and sends it over a WebSocket.

const RECONNECT_DELAY_MS = 1000;
const TOAST_DURATION_MS = 6000;
const offlineBanner = document.getElementById("offline");
const toast = document.getElementById("toast");
let socket, reconnectTimer, toastTimer;

/** Make `current` equal to `next`. Nodes are reused, so focus, selection and scroll positions are kept. */
function updateNode(current, next) {
  if (current.nodeType !== Node.ELEMENT_NODE) {
    if (current.data !== next.data) current.data = next.data;
    return;
  }
  for (const name of new Set([...current.getAttributeNames(), ...next.getAttributeNames()])) {
    const value = next.getAttribute(name);
    // The user decides whether a <details> is open.
    if (name === "open" || value === current.getAttribute(name)) continue;
    if (value === null) current.removeAttribute(name);
    else current.setAttribute(name, value);
  }
  updateChildren(current, next);
}

/** Match the children of `next` to those of `current` by id, or else in order by tag name. */
function updateChildren(current, next) {
  const getKey = (node) => `${node.nodeName}#${node.id ?? ""}`;
  const reusableNodes = Map.groupBy([...current.childNodes], getKey);
  const children = [...next.childNodes].map((nextChild) => {
    const child = reusableNodes.get(getKey(nextChild))?.shift();
    if (child && !child.isEqualNode(nextChild)) updateNode(child, nextChild);
    return child ?? nextChild;
  });
  for (const node of [...reusableNodes.values()].flat()) node.remove();
  let cursor = current.firstChild;
  for (const child of children) {
    if (child === cursor) cursor = cursor.nextSibling;
    else current.insertBefore(child, cursor);
  }
}

function updatePage({ data: html }) {
  const nextDocument = new DOMParser().parseFromString(html, "text/html");
  const focusedElement = document.activeElement;
  document.title = nextDocument.title;
  updateNode(document.getElementById("page"), nextDocument.getElementById("page"));
  focusedElement?.focus({ preventScroll: true }); // Moving an element removes its focus.
  offlineBanner.hidden = true;
}

/** Put `parameters` in the address bar, and subscribe to the page at that URL. */
function subscribeToPage(parameters) {
  const query = new URLSearchParams([...parameters].filter(([name, value]) => value && name !== "token"));
  const url = location.pathname + (query.size ? `?${query}` : "");
  history.replaceState(null, "", url);
  clearTimeout(reconnectTimer);
  if (socket) {
    socket.onclose = null;
    socket.close();
  }
  socket = new WebSocket(`ws://${location.host}${url}`);
  socket.onmessage = updatePage;
  socket.onclose = () => {
    offlineBanner.hidden = false;
    reconnectTimer = setTimeout(subscribeToPage, RECONNECT_DELAY_MS, query);
  };
}

function showToast(message, isSuccess) {
  toast.textContent = message;
  toast.className = isSuccess ? "ready" : "failing";
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toast.replaceChildren(), TOAST_DURATION_MS);
}

document.addEventListener("input", ({ target: { form } }) => {
  if (form?.method === "get") subscribeToPage(new FormData(form));
});

document.addEventListener("submit", async (event) => {
  const form = event.target;
  event.preventDefault();
  if (form.method !== "post") return;
  form.querySelector("[popover]")?.hidePopover();
  try {
    const response = await fetch(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) });
    showToast(await response.text(), response.ok);
  } catch {
    showToast("The dashboard process does not respond.", false);
  }
});

addEventListener("pageshow", () => subscribeToPage(new URLSearchParams(location.search)));
