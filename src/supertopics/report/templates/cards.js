// Search, filter and sort the themes' cards.
{
  const list = byId("theme-list");
  const controls = ["search", "filter", "sort"].map((name) => byId(`theme-${name}`));
  const [search, filter, sort] = controls;
  // Only the accents of Latin, Greek and Cyrillic go: in Indic scripts the marks are vowels.
  const fold = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
  const wordsOf = (text) => fold(text).match(/[\p{L}\p{M}\p{N}]+|\p{So}/gu) ?? [];
  const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;
  const cards = [...list.children].map((card) => ({
    card,
    kinds: card.dataset.kinds.split(" "),
    sorts: JSON.parse(card.dataset.sorts),
    words: wordsOf(all(".searched", card).map((part) => part.textContent).join(" ")),
  }));

  // A whole word if any card has it, or else one that is still being typed.
  function matcher(term) {
    if (UNSPACED.test(term)) return (word) => word.includes(term);
    if (cards.some(({ words }) => words.includes(term))) return (word) => word === term;
    return (word) => word.startsWith(term);
  }

  function show() {
    const matchers = wordsOf(search.value).map(matcher);
    for (const { card, kinds, sorts, words } of cards) {
      card.querySelector(".sorted-by").textContent = sorts[sort.value]?.[1] ?? "";
      const found = matchers.every((matches) => words.some(matches));
      card.hidden = !found || (filter.value !== "" && !kinds.includes(filter.value));
    }
    const shown = cards.filter(({ card }) => !card.hidden).length;
    byId("theme-count").textContent =
      shown === cards.length ? "" : `Showing ${shown} of ${cards.length} themes`;
    const place = ({ sorts }) => sorts[sort.value]?.[0] ?? Number.MAX_VALUE;
    const sorted = [...cards].sort((a, b) => place(a) - place(b)).map(({ card }) => card);
    if (sorted.some((card, index) => card !== list.children[index])) list.append(...sorted);
  }

  // Each step of the history keeps its own settings, so that Back restores controls and cards alike.
  const remember = () => history.replaceState(controls.map((control) => control.value), "");

  function restore() {
    controls.forEach((control, index) => (control.value = history.state?.[index] ?? control.value));
    show();
    // A link to a theme must work even while a search hides it.
    const target = byId(location.hash.slice(1));
    if (!history.state && target?.closest(".theme[hidden]")) {
      search.value = filter.value = "";
      show();
      target.scrollIntoView();
    }
    remember();
  }

  for (const control of controls) {
    control.addEventListener("input", () => {
      show();
      remember();
    });
  }
  // A link to the address that is already shown makes no new step.
  document.addEventListener("click", (event) => {
    if (event.target.closest("a")?.hash !== location.hash) return;
    history.replaceState(null, "");
    restore();
  });
  addEventListener("popstate", restore);
  addEventListener("pageshow", restore);
}
