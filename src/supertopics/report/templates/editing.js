// Rename, merge and drop themes. The edits become a topics.csv, which `supertopics report` applies.
{
  const bar = byId("edits");
  const [header, ...rows] = JSON.parse(bar.dataset.topics);
  const dropped = new Set(JSON.parse(bar.dataset.dropped));
  const saved = rows.map((row) => Object.fromEntries(header.map((name, place) => [name, row[place]])));
  for (const topic of saved) topic.dropped = dropped.has(topic.topic);
  const cards = all(".theme");
  const steps = [];
  let topics = structuredClone(saved);
  let downloaded = JSON.stringify(saved);

  const themeOf = (topic) => topic.theme || topic.name;
  const numbersOf = (card) => all(".topic", card).map((part) => Number(part.dataset.number));
  const inTheme = (name) => topics.filter((topic) => themeOf(topic) === name);
  const liveThemes = () => [...new Set(topics.filter((topic) => !topic.dropped).map(themeOf))];
  const nameOf = (card) => themeOf(topics[numbersOf(card)[0]]);

  function edit(change) {
    steps.push(structuredClone(topics));
    change();
    refresh();
  }

  function rename(from, to) {
    const members = inTheme(from);
    const alone = members.length === 1 && !members[0].theme && !inTheme(to).length;
    for (const topic of members) topic[alone ? "name" : "theme"] = to;
  }

  function merge(from, into) {
    for (const topic of [...inTheme(from), ...inTheme(into)]) topic.theme = into;
  }

  function refresh() {
    for (const card of cards) describe(card);
    for (const box of all("input[data-keeps]")) box.checked = !topics[box.dataset.keeps].dropped;
    for (const button of all("[data-merges]")) {
      const [first, second] = JSON.parse(button.dataset.merges).map((number) => themeOf(topics[number]));
      button.disabled = first === second;
    }
    const changed = topics.filter((topic, number) => JSON.stringify(topic) !== JSON.stringify(saved[number]));
    const empty = topics.every((topic) => topic.dropped);
    bar.hidden = !changed.length;
    byId("edits-download").disabled = empty;
    byId("edits-count").textContent = empty
      ? "Keep at least one topic."
      : `${changed.length} topic${changed.length === 1 ? "" : "s"} edited.`;
  }

  function describe(card) {
    const [numbers, name] = [numbersOf(card), nameOf(card)];
    const joined = inTheme(name).filter(({ topic, dropped }) => !dropped && !numbers.includes(topic));
    const notes = numbers.filter((number) => topics[number].dropped).map((number) => `Topic ${number} will be left out.`);
    if (joined.length) notes.push(`Will be merged with topic ${joined.map(({ topic }) => topic).join(", ")}.`);
    if (numbers.some((number) => themeOf(topics[number]) !== name)) notes.push("Will be split into its topics.");
    card.querySelector("h3 bdi").textContent = name;
    card.querySelector(".pending").textContent = notes.join(" ");
    card.querySelector(".rename").value = name;
    if (card.querySelector(".edit").open) {
      const others = liveThemes().filter((other) => other && other !== name).sort((a, b) => a.localeCompare(b));
      card.querySelector(".merge").replaceChildren(new Option("–", ""), ...others.map((other) => new Option(other, other)));
    }
  }

  for (const card of cards) {
    card.querySelector(".edit").addEventListener("toggle", () => describe(card));
    card.querySelector(".rename").addEventListener("change", ({ target }) => {
      const name = target.value.replace(/\s+/g, " ").trim();
      if (name) edit(() => rename(nameOf(card), name));
      else describe(card);
    });
    card.querySelector(".merge").addEventListener("change", ({ target }) => {
      edit(() => merge(nameOf(card), target.value));
    });
    card.querySelector(".split-up")?.addEventListener("click", () => {
      edit(() => numbersOf(card).forEach((number) => (topics[number].theme = "")));
    });
  }
  for (const box of all("input[data-keeps]")) {
    box.addEventListener("change", () => edit(() => (topics[box.dataset.keeps].dropped = !box.checked)));
  }
  for (const button of all("[data-merges]")) {
    const [into, from] = JSON.parse(button.dataset.merges);
    button.addEventListener("click", () => edit(() => merge(themeOf(topics[from]), themeOf(topics[into]))));
  }
  byId("edits-undo").addEventListener("click", () => {
    topics = steps.pop();
    refresh();
  });
  byId("edits-download").addEventListener("click", () => {
    const kept = topics.filter((topic) => !topic.dropped);
    downloadCsv("topics.csv", [header, ...kept.map((topic) => header.map((name) => topic[name]))]);
    downloaded = JSON.stringify(topics);
  });
  addEventListener("beforeunload", (event) => {
    if (!bar.hidden && JSON.stringify(topics) !== downloaded) event.preventDefault();
  });
}
