"use strict";
// The page is whole without its scripts. They add search, downloads and editing.
const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function download(name, blob) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(blob);
  link.download = name;
  link.click();
  // The browser may still be asking where to save it.
  setTimeout(() => URL.revokeObjectURL(link.href), 600_000);
}

for (const element of all("[data-needs-script]")) element.hidden = false;

// A long table shows its first rows until the reader, or a link, asks for the others.
function unfold(exhibit) {
  exhibit.classList.remove("folded");
  exhibit.querySelector(".unfold")?.remove();
}
for (const button of all(".unfold")) {
  const exhibit = button.closest(".exhibit");
  exhibit.classList.add("folded");
  button.addEventListener("click", () => {
    const next = exhibit.querySelector(".later a");
    unfold(exhibit);
    next?.focus({ preventScroll: true });
  });
}

function uncover(hash) {
  const target = hash.length > 1 ? byId(hash.slice(1)) : null;
  if (target?.matches(".later")) unfold(target.closest(".exhibit"));
  for (let part = target; part; part = part.parentElement) {
    if (part.matches("details")) part.open = true;
  }
}
document.addEventListener("click", (event) => uncover(event.target.closest("a")?.hash ?? ""));
addEventListener("hashchange", () => uncover(location.hash));
uncover(location.hash);
