"use strict";
// Search, filter and sort the topics. Without this script the page still shows them all.
(() => {
  const byId = (id) => document.getElementById(id);
  const [list, search, filter, sort] = ["list", "search", "filter", "sort"].map((name) =>
    byId(`topic-${name}`),
  );
  const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const topics = [...list.children].map((card) => ({
    card,
    kinds: card.dataset.kinds.split(" "),
    words: fold([...card.querySelectorAll(".searched")].map((part) => part.textContent).join(" ")),
  }));

  function show() {
    const terms = fold(search.value).split(/[\s,_]+/).filter(Boolean);
    const kind = filter ? filter.value : "";
    let shown = 0;
    for (const { card, kinds, words } of topics) {
      const found = terms.every((term) => words.includes(term) || term === card.dataset.number);
      card.hidden = !found || (kind !== "" && !kinds.includes(kind));
      shown += !card.hidden;
    }
    byId("topic-count").textContent =
      shown === topics.length ? "" : `Showing ${shown} of ${topics.length} topics`;
  }

  function reorder() {
    const rank = ({ card }) => {
      const value = card.dataset[sort.value];
      if (value === "") return Number.MAX_VALUE;
      return sort.value === "number" ? Number(value) : -Number(value);
    };
    list.append(...[...topics].sort((a, b) => rank(a) - rank(b)).map(({ card }) => card));
  }

  // A link to a topic must work even while a search hides it.
  document.addEventListener("click", (event) => {
    const link = event.target.closest('a[href^="#topic-"]');
    if (link && byId(link.hash.slice(1)).hidden) {
      search.value = "";
      if (filter) filter.value = "";
      show();
    }
  });
  search.addEventListener("input", show);
  filter?.addEventListener("change", show);
  sort.addEventListener("change", reorder);
  byId("topic-controls").hidden = false;
})();
