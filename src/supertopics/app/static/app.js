// The server draws every page. This sends forms, and swaps in the parts that have changed.
"use strict";

const one = (selector, root = document) => root.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const { fit, watch, often, limit } = document.body.dataset;
const isTyping = (node) => node.matches("input:not([type=checkbox], [type=file]), textarea, select");
let fading, waiting = 0, version;

function say(text, failed = false, ms = 3500) {
  one("#said").textContent = failed ? "" : text;
  one("#failed").textContent = failed ? text : "";
  clearTimeout(fading);
  if (text && !failed) fading = setTimeout(say, ms, "");
}

// Actions run in the order of the keys, each on the page that the one before it left.
let queue = Promise.resolve();
function later(action, { quietly = false } = {}) {
  if (!quietly) document.body.toggleAttribute("data-busy", ++waiting > 0);
  queue = queue.then(action).catch((error) => quietly || say(error.message, true)).finally(() => {
    if (!quietly) document.body.toggleAttribute("data-busy", --waiting > 0);
  });
}

async function ask(address, { headers, ...options } = {}) {
  const stopped = () => {
    throw new Error("The app has stopped, so this was not saved. All before it was. Start the app again.");
  };
  const response = await fetch(address, { ...options, headers: { "X-Fit": fit ?? "", ...headers } }).catch(stopped);
  if (response.status === 403) stopped();
  if (response.ok) return response;
  const fallback = { error: "Something went wrong. The terminal has the details." };
  throw new Error((await response.json().catch(() => fallback)).error);
}

const json = async (address, options) => (await ask(address, options)).json();
const parsed = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");

function swap(old, page) {
  const fresh = page.getElementById(old.id), focus = document.activeElement;
  if (!fresh || fresh.isEqualNode(old)) return;
  const hadFocus = old.contains(focus), href = focus.getAttribute("href");
  const kept = all("details[open][id], [type=checkbox]:checked", old).map((node) => node.id);
  old.replaceWith(fresh);
  const field = hadFocus && focus.matches(".add") && document.getElementById(focus.id);
  if (field) field.value = focus.value;
  for (const node of kept.map((id) => document.getElementById(id))) {
    if (node) node.open = node.checked = true;
  }
  if (hadFocus) {
    const same = document.getElementById(focus.id) ?? all("a", fresh).find((a) => a.getAttribute("href") === href);
    (same ?? fresh).focus({ preventScroll: true });
  }
}

// What the model has just learnt never moves an unchecked text under the reader's hand.
async function redraw({ afterAction }) {
  const cards = all("[data-row]"), address = location.href;
  const headers = cards.length ? { "X-Rows": cards.map((card) => card.dataset.row).join() } : {};
  const response = await fetch(address, { headers }), page = await parsed(response);
  if (address !== location.href) return;
  if (!response.ok) {
    // An undoing may have taken away the theme that the address names.
    if (afterAction) location.replace(location.pathname.replace(/preview$/, "themes"));
    return;
  }
  if (one("#cards")?.dataset.coding !== page.getElementById("cards")?.dataset.coding) {
    // Other themes or definitions make another list.
    swap(one("#cards"), await parsed(await fetch(address)));
    cards.length = 0, page.getElementById("cards")?.remove();
  }
  const isSettled = (card) => card.hasAttribute("data-checked");
  const isInUse = (node) => node.contains(document.activeElement) && isTyping(document.activeElement);
  const changed = cards.filter((card) => isSettled(card) || isSettled(page.getElementById(card.id) ?? card));
  const parts = [...all("[data-live]"), ...changed, ...(cards.length ? [] : all("#cards"))];
  for (const node of afterAction ? [...all("[data-redrawn]"), ...parts] : parts.filter((node) => !isInUse(node))) {
    swap(node, page);
  }
  countPicked();
}

async function follow(answer) {
  if (answer.go === "" || (answer.go && new URL(answer.go, location.href).href === location.href)) {
    sessionStorage.said = answer.said ?? "";
    location.reload();
  } else if (answer.go) {
    sessionStorage.said = answer.said ?? "";
    location.assign(answer.go);
  } else {
    await redraw({ afterAction: true });
    say(answer.said ?? "");
  }
}

async function turn(address, { push = true } = {}) {
  const response = await ask(address), page = await parsed(response);
  if (push) history.pushState(null, "", response.url);
  for (const node of all("[data-turns], [data-live]")) swap(node, page);
  document.title = page.title;
  if (!isTyping(document.activeElement)) (one(".card") ?? one("#content")).focus({ preventScroll: true });
  if (one("#one").getBoundingClientRect().top < 0) scrollTo(0, 0);
}

function fieldsOf(form, control) {
  const fields = new URLSearchParams(new FormData(form)), chip = control?.closest(".chip");
  if (control?.name) fields.set(control.name, control.value);
  if (chip) for (const name of ["topic", "sentiment"]) fields.set(name, chip.dataset[name]);
  if (chip && control.matches("select")) fields.set("to", control.value);
  return fields;
}

async function post(form, control, body = fieldsOf(form, control)) {
  const answer = await json(form.getAttribute("action"), { method: "POST", body });
  if (form.id === "bulk") for (const box of all("[type=checkbox]")) box.checked = false;
  if (control?.hasAttribute("data-next")) return turn(one("#next").href);
  await follow(answer);
  if (one(".alone") && !document.activeElement.matches(".add")) one(".alone").focus({ preventScroll: true });
}

function send(form, control) {
  const body = fieldsOf(form, control);
  const isAlone = form.closest(".alone"), field = one(".add", form);
  if (field) field.value = "";
  if (isAlone) isAlone.focus({ preventScroll: true });
  later(() => {
    // Keys that came before may have brought another text, or another step to undo.
    if (control?.closest("#state")) return press(document.getElementById(control.id));
    if (isAlone && !control) body.set("text", one(".alone [name=text]").value);
    return post(form, control, body);
  });
}

async function press(control) {
  if (!control || control.disabled) return;
  if (control.dataset.presses) return press(document.getElementById(control.dataset.presses));
  if (control.id === "next") return turn(control.href);
  if (control.hasAttribute("data-back")) return history.back();
  return post(control.form, control);
}

function visit(form) {
  const fields = [...new FormData(form)].filter(([name, value]) => value || !("instant" in form.dataset));
  remember({ carried: true });
  document.body.toggleAttribute("data-busy", true);
  location.assign(`${form.getAttribute("action") ?? location.pathname}?${new URLSearchParams(fields)}`);
}

function upload(input, file) {
  if (!file) return;
  if (file.size > limit) {
    return say(`${file.name} is larger than the limit of ${limit / 1e9} GB. Run “supertopics app FILE”, which reads it where it is.`, true);
  }
  later(async () => {
    const address = `${input.dataset.put}?${new URLSearchParams({ name: file.name })}`;
    await follow(await json(address, { method: "PUT", body: file }).finally(() => (input.value = "")));
  });
}

async function download(link) {
  say("Bringing it up to date…");
  const response = await ask(link.href, { headers: { Accept: "application/json" } });
  const [, encoded, plain] = response.headers.get("Content-Disposition").match(/utf-8''(.*)|"(.*)"/);
  const saved = document.createElement("a");
  saved.href = URL.createObjectURL(await response.blob());
  saved.download = plain ?? decodeURIComponent(encoded);
  saved.click();
  setTimeout(URL.revokeObjectURL, 60_000, saved.href);
  const cautions = decodeURIComponent(response.headers.get("X-Cautions"));
  say(`Downloaded ${saved.download}. ${cautions}`, false, cautions ? 20_000 : undefined);
}

// The columns may not all fit on the screen.
function listRoles() {
  const used = all(".sheet select").filter((select) => select.value);
  const lines = used.map((select) => `${select.selectedOptions[0].text}: ${one("bdi", select.parentNode).textContent}`);
  one("#roles")?.replaceChildren(lines.join(" · "));
}

function countPicked() {
  const boxes = all("[form=bulk]"), n = boxes.filter((box) => box.checked).length;
  if (!one("#bulk")) return;
  one("#bulk").classList.toggle("picked", n > 0);
  one("#n-picked").textContent = `${n} selected`;
  Object.assign(one("#pick-all"), { checked: n > 0 && n === boxes.length, indeterminate: n > 0 && n < boxes.length });
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target.method === "post") send(event.target, event.submitter);
  else visit(event.target);
});

document.addEventListener("click", (event) => {
  const control = event.target.closest("a, button");
  if (!control || event.ctrlKey || event.metaKey) return;
  if (control.matches("[data-download]")) event.preventDefault(), later(() => download(control));
  else if (control.matches("[data-back], [data-presses], #next")) event.preventDefault(), later(() => press(document.getElementById(control.id) ?? control));
  else if (control.matches("button[type=button][name]")) send(control.form, control);
  else if (control.matches("a[href^=suggestions], a[href^=preview]")) document.body.toggleAttribute("data-busy", true);
});

document.addEventListener("change", ({ target }) => {
  if (target.dataset.put) upload(target, target.files[0]);
  else if (target.matches(".chip select")) send(target.form, target);
  else if (target.matches("[data-instant] select")) visit(target.form);
  else if (target.id === "pick-all") for (const box of all("[form=bulk]")) box.checked = target.checked;
  countPicked();
  listRoles();
});

document.addEventListener("input", ({ target, inputType }) => {
  // A name that was picked from the list, and not typed.
  if (target.matches(".add") && (inputType ?? "insertReplacementText") === "insertReplacementText") send(target.form);
  if (target.dataset.outdates) document.getElementById(target.dataset.outdates).disabled = target.value !== target.defaultValue;
  for (const row of target.dataset.sifts ? all(`#${target.dataset.sifts} tbody tr`) : []) {
    row.hidden = !row.cells[0].textContent.toLowerCase().includes(target.value.toLowerCase());
  }
});

document.addEventListener("keydown", (event) => {
  const { target, key } = event, digit = event.code.match(/^(?:Digit|Numpad)([1-9])$/)?.[1];
  if (key === "Escape") say(""), target.matches(".add") && target.closest(".card").focus();
  if (isTyping(target) || event.altKey || event.repeat) return;
  if (event.ctrlKey || event.metaKey) {
    const name = { z: event.shiftKey ? "#redo" : "#undo", y: "#redo" }[key.toLowerCase()];
    if (name && one(name)) event.preventDefault(), later(() => press(one(name)));
  } else if (digit && one(".alone .chip")) {
    // The number is that of the chip as it was on the screen.
    const { topic, sentiment } = all(".chip")[digit - 1]?.dataset ?? {}, own = `#${one(".alone").id} [data-topic="${topic}"]`;
    later(() => {
      const chip = one(`${own}[data-sentiment="${sentiment}"]`) ?? one(own), tone = chip && one("select", chip);
      if (!event.shiftKey) return press(chip && one("button", chip));
      if (tone) return (tone.selectedIndex = (tone.selectedIndex + 1) % tone.length), post(tone.form, tone);
    });
  } else if (!(key === "Enter" && target.matches("a, button, summary"))) {
    const named = `[data-key="${CSS.escape(key.length > 1 ? key : key.toLowerCase())}"]`;
    const find = () => one(`:is(#one, .filters, main) > ${named}, :is(#one, .search) ${named}`);
    if (find()) event.preventDefault(), isTyping(find()) ? find().focus() : later(() => press(find()));
  }
});

// A theme's chip lights up its passages.
for (const kind of ["mouseover", "focusin"]) {
  document.addEventListener(kind, ({ target }) => {
    const chip = target.closest(".chip");
    for (const mark of all("mark.lit")) mark.classList.remove("lit");
    for (const mark of chip ? all("mark[data-themes]", chip.closest(".card")) : []) {
      mark.classList.toggle("lit", mark.dataset.themes.split("|").includes(chip.dataset.theme));
    }
  });
}

for (const kind of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(kind, (event) => {
    if (!one(".drop")) return;
    event.preventDefault();
    one(".drop").classList.toggle("over", kind === "dragover");
    if (kind === "drop") upload(one(".drop input"), event.dataTransfer.files[0]);
  });
}

// The browser brings back the scrolling of the page, but not that of the tree, nor the focus.
function remember({ carried = false } = {}) {
  const focus = document.activeElement, place = { id: focus.id, link: all("a").indexOf(focus) };
  sessionStorage[location.href] = JSON.stringify(place);
  if (carried) sessionStorage.carried = focus.id;
  if (one("#side")) sessionStorage.tree = one("#side").scrollTop;
}

addEventListener("pagehide", () => remember());
addEventListener("popstate", () => one("#one") && later(() => turn(location.href, { push: false })));
addEventListener("pageshow", (event) => {
  if (event.persisted) return location.reload();
  const isBack = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
  const place = JSON.parse((isBack && sessionStorage[location.href]) || "{}");
  const focus = document.getElementById(place.id ?? sessionStorage.carried) ?? all("a")[place.link];
  (focus ?? one(".alone"))?.focus({ preventScroll: true });
  if (sessionStorage.said) say(sessionStorage.said);
  sessionStorage.said = sessionStorage.carried = "";
  listRoles();
  countPicked();
});

if (one("#side")) {
  const wide = matchMedia("(min-width: 801px)"), fold = () => (one("#side").open = wide.matches);
  fold();
  wide.addEventListener("change", fold);
  one("#side").scrollTop = sessionStorage.tree ?? 0;
  one("#side [aria-current]")?.scrollIntoView({ block: "nearest" });
}
one("header [aria-current]")?.scrollIntoView({ block: "nearest", inline: "nearest" });

async function look() {
  try {
    const now = await json(watch);
    if (now.go) return location.replace(now.go);
    if (now.fit !== fit) return location.reload();
    if (now.version !== version) later(() => redraw({ afterAction: false }), { quietly: true });
    version = now.version;
  } catch {
    one(".saved")?.replaceChildren("The app has stopped");
  }
  setTimeout(look, often === undefined ? 1000 : 400);
}
if (watch) look();
