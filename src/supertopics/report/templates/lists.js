"use strict";
// The page is whole without its scripts. They fold, search and filter its lists, and save its figures.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
for (const element of all("[data-needs-script]")) element.hidden = false;

// Only the accents of Latin, Greek and Cyrillic go: in Indic scripts the marks are vowels.
const fold = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
const wordsOf = (text) => fold(text).match(/[\p{L}\p{M}\p{N}]+|\p{So}/gu) ?? [];
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;
const stem = (word) => word.replace(/^(\p{L}{3,}?)(ing|ed|es|s|e)$/u, "$1");

// Each term starts a word, or has its stem: "wait" finds "waited", and "waiting" finds "waits".
function finder(query) {
  const tests = wordsOf(query).map((term) =>
    UNSPACED.test(term) ? (word) => word.includes(term) : (word) => word.startsWith(term) || stem(word) === stem(term),
  );
  return (parts) => {
    const words = wordsOf(parts.map((part) => part.textContent).join(" "));
    return tests.every((test) => words.some(test));
  };
}

class List {
  constructor(exhibit) {
    Object.assign(this, { exhibit, rows: all(".row, tbody > tr", exhibit), controls: all(".controls > *", exhibit) });
    this.families = all(".family", exhibit).map((family) => [family, family.open]);
    this.button = exhibit.querySelector(".unfold");
    this.button?.addEventListener("click", () => {
      const next = exhibit.querySelector(".later a, .later summary");
      this.unfold();
      next?.focus({ preventScroll: true });
    });
    for (const control of this.controls) {
      control.addEventListener("input", () => {
        this.show();
        remember();
      });
    }
    this.count();
  }

  value(selector) {
    return this.controls.find((control) => control.matches(selector))?.value.trim() ?? "";
  }

  unfold() {
    this.button?.remove();
    this.button = null;
    this.count();
  }

  // Rows are found by their names and words or, where none is, by their texts.
  show() {
    const [query, kind] = [this.value("input"), this.value("select")];
    const finds = finder(query);
    let found = this.rows.filter((row) => (!kind || row.matches(`.${kind}`)) && (!query || finds(all(".searched", row))));
    this.inTexts = Boolean(query) && !found.length;
    for (const text of all(".documents > li", this.exhibit)) text.hidden = this.inTexts && !finds(all("blockquote", text));
    if (this.inTexts) found = this.rows.filter((row) => row.querySelector(".documents > li:not([hidden])"));
    for (const row of this.rows) row.hidden = !found.includes(row);
    for (const [family, open] of this.families) {
      family.hidden = !found.some((row) => family.contains(row));
      family.open = Boolean(query) || open;
    }
    this.count();
  }

  count() {
    const folded = Boolean(this.button) && this.controls.every((control) => !control.value.trim());
    const n = this.rows.filter((row) => !row.hidden && !(folded && row.matches(".later"))).length;
    const said = `Showing ${n} of ${this.rows.length} rows${this.inTexts && n ? ", which have such texts" : ""}.`;
    this.exhibit.classList.toggle("folded", folded);
    if (this.button) this.button.hidden = !folded;
    this.exhibit.querySelector(":scope > .left-out").textContent = n < this.rows.length || this.inTexts ? said : "";
  }
}

const lists = all(".exhibit").map((exhibit) => new List(exhibit));
const controls = lists.flatMap((list) => list.controls);
const links = all('a[href^="#"]');

// A link works even while its target is folded away, or hidden by a search.
function uncover(target) {
  const list = lists.find(({ exhibit }) => exhibit.contains(target));
  if (list && (target.closest("[hidden]") || list.inTexts)) {
    for (const control of list.controls) control.value = "";
    list.show();
  }
  if (target.closest(".folded .later")) list.unfold();
  for (let part = target; part; part = part.parentElement) {
    if (part.matches("details")) part.open = true;
  }
}

// Each step of the history keeps its searches, and the link that led on with its place on screen.
function remember(link) {
  const place = link && { link: links.indexOf(link), top: link.getBoundingClientRect().top };
  history.replaceState({ values: controls.map((control) => control.value), ...place }, "");
}

function arrive() {
  const target = document.getElementById(location.hash.slice(1));
  if (target) {
    uncover(target);
    target.scrollIntoView();
    const focus = target.querySelector(":scope > summary") ?? Object.assign(target, { tabIndex: -1 });
    // Chromium moves the focus itself, just after it has told of the new address.
    setTimeout(() => focus.focus({ preventScroll: true }));
  }
  remember();
}

function restore() {
  if (!history.state?.values) return arrive();
  const { values, link, top } = history.state;
  for (const list of lists) {
    const changed = list.controls.filter((control) => control.value !== values[controls.indexOf(control)]);
    for (const control of changed) control.value = values[controls.indexOf(control)];
    if (changed.length) list.show();
  }
  const from = links[link];
  if (!from) return;
  uncover(from);
  // The browser scrolls to where the page was, but rows above may have opened since.
  setTimeout(() => {
    if (!from.closest("nav")) scrollBy(0, from.getBoundingClientRect().top - top);
    from.focus({ preventScroll: true });
  }, 50);
}

for (const link of links) {
  link.addEventListener("click", () => {
    remember(link);
    // A link to the address that is already shown makes no new step.
    if (link.hash === location.hash) arrive();
  });
}
addEventListener("popstate", restore);
addEventListener("pageshow", restore);

for (const scroller of all(".scroller")) {
  const mark = () => {
    scroller.classList.toggle("wide", scroller.scrollWidth > scroller.clientWidth + 1);
    scroller.classList.toggle("more", scroller.scrollWidth - scroller.scrollLeft > scroller.clientWidth + 1);
  };
  scroller.addEventListener("scroll", mark);
  new ResizeObserver(() => requestAnimationFrame(mark)).observe(scroller);
}
