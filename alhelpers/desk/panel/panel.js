// Shows the HTML that Python sends, and sends back each action with the number of its view.
const SETTLE = 400; // ms in which a new view takes no action, since nobody has seen it yet
const BEAT = 2000; // ms between two questions whether the kernel is there
const PATIENCE = { usual: 4000, audit: 300000, forecast: 60000 };
const HARMLESS = ["next", "previous", "search", "more"];
const LARGEST = 1.25; // the scale to which a small tree grows by itself
const SILENT =
  "Nothing is being saved: the kernel does not answer. If it is busy, wait. " +
  "If it was stopped or restarted, run the notebook again. What was saved before is safe.";

function render({ model, el }) {
  el.innerHTML =
    '<div class="alh-panel mathjax_ignore tex2jax_ignore" tabindex="0" data-lm-suppress-shortcuts>' +
    `<div class="silent" role="alert" hidden>${SILENT}</div><div class="screen"></div></div>`;
  const root = el.firstChild;
  const [banner, screen] = root.children;
  const tabs = { view: "Derivation", list: "Choices" };
  let zoom = 1; // of the size at which the tree fits
  let pending = null; // the action that has not been answered
  let asked = null; // when the oldest unanswered message was sent
  let settling;

  function post(message) {
    asked ??= performance.now();
    model.send(message);
  }

  function send(action, value) {
    const early = root.classList.contains("settling") && !HARMLESS.includes(action);
    if (pending || early || !banner.hidden) return;
    pending = action;
    root.classList.add("working");
    if (action === "go") tabs.list = tabs.list === "Audit" ? "Audit" : "Choices";
    post({ action, value, number: Number(screen.firstElementChild.dataset.number) });
  }

  function showTabs() {
    for (const [group, wanted] of Object.entries(tabs)) {
      const buttons = [...screen.querySelectorAll(`[data-group=${group}][data-tab]`)];
      const chosen = buttons.find((button) => button.dataset.tab === wanted) ?? buttons[0];
      for (const button of buttons) button.setAttribute("aria-selected", button === chosen);
      for (const pane of screen.querySelectorAll(`[data-group=${group}][data-pane]`)) {
        pane.hidden = pane.dataset.pane !== chosen?.dataset.tab;
      }
    }
  }

  function fit() {
    const pane = screen.querySelector(".tree:not([hidden])");
    if (!pane?.offsetWidth) return;
    const parts = [...pane.children];
    const [tree, words] = parts.map((part) => part.viewBox.baseVal);
    const wide = (pane.offsetWidth - 2) / tree.width;
    const high = (pane.offsetHeight - 8) / (tree.height + words.height);
    const scale = zoom * Math.min(LARGEST, wide, high);
    for (const part of parts) part.style.width = `${tree.width * scale}px`;
    const node = pane.querySelector(".changed") ?? pane.querySelector("text");
    const [x, y] = ["x", "y"].map((axis) => node.getAttribute(axis) * scale);
    pane.scrollTo(x - pane.clientWidth / 2, y - 60);
  }

  function magnify(how) {
    if (how === "screen") document.fullscreenElement ? document.exitFullscreen() : root.requestFullscreen();
    zoom = { in: zoom * 1.5, out: Math.max(1, zoom / 1.5) }[how] ?? 1;
    fit();
  }

  function show() {
    const focused = root.contains(document.activeElement);
    const lists = () => [...screen.querySelectorAll("[data-pane=Audit], [data-pane=Finished]")];
    const places = lists().map((pane) => pane.scrollTop);
    const sentence = screen.firstElementChild?.dataset.sentence;
    screen.innerHTML = model.get("html");
    if (screen.firstElementChild.dataset.sentence !== sentence) zoom = 1; // so none is half unseen
    showTabs();
    fit();
    lists().forEach((pane, k) => pane.scrollTo(0, places[k]));
    // The focus leaves the button, so that Space or Enter cannot press its successor.
    if (focused) root.focus({ preventScroll: true });
    pending = null;
    root.classList.remove("working");
    root.classList.add("settling");
    clearTimeout(settling);
    settling = setTimeout(() => root.classList.remove("settling"), SETTLE);
  }

  function fallSilent(silent) {
    banner.hidden = !silent;
    screen.inert = silent;
  }

  root.addEventListener("click", (event) => {
    const { tab, group, action, value, zoom: how } =
      event.target.closest("[data-tab], [data-zoom], [data-action]:not(form)")?.dataset ?? {};
    if (how) {
      magnify(how);
    } else if (tab) {
      tabs[group] = tab;
      showTabs();
      if (group === "view") fit();
    } else if (action && (event.detail < 2 || HARMLESS.includes(action))) {
      send(action, value);
    }
  });
  root.addEventListener("submit", (event) => {
    event.preventDefault();
    send(event.target.dataset.action, event.target.querySelector("input").value);
  });
  root.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target.matches("input") && !event.isComposing) {
      // JupyterLab would take the key, and not let the browser submit the form.
      event.preventDefault();
      event.stopPropagation();
      event.target.form.requestSubmit();
    }
    if (event.target.matches("input") || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === " " && event.target === root) event.preventDefault();
    const onNode = event.key === "Enter" && event.target.matches("text");
    const keyed = [...screen.querySelectorAll("[data-key]:enabled")];
    const target = onNode ? event.target : keyed.find((b) => b.dataset.key === event.key);
    if (!target || target.closest("[hidden]")) return;
    event.preventDefault();
    if (target.dataset.zoom) magnify(target.dataset.zoom);
    else if (!event.repeat) send(target.dataset.action, target.dataset.value);
  });
  root.addEventListener("mouseover", (event) => {
    const hint = screen.querySelector(".hint");
    if (!hint) return;
    hint.usual ??= hint.innerHTML;
    if (event.target.dataset.hint) hint.textContent = event.target.dataset.hint;
    else hint.innerHTML = hint.usual;
  });

  model.on("change:html", show);
  model.on("comm_live_update", () => fallSilent(true));
  model.on("msg:custom", () => {
    asked = null;
    fallSilent(false);
  });
  const heart = setInterval(() => {
    const patience = PATIENCE[pending] ?? PATIENCE.usual;
    if (asked !== null && performance.now() - asked > patience) fallSilent(true);
    if (!document.hidden) post({});
  }, BEAT);
  // A view has no size until it is on the page.
  let seen = false;
  const sized = new ResizeObserver(() => {
    fit();
    if (!seen && root.offsetHeight) root.scrollIntoView({ block: "start" });
    seen ||= root.offsetHeight > 0;
  });
  sized.observe(root);
  show();
  return () => {
    clearInterval(heart);
    sized.disconnect();
  };
}

export default { render };
