"use strict";

// data-m lists the numbers of the members that hold a member, and then its own.
let lit = [];

function light(target) {
  for (const element of lit) element.classList.remove("lit", "tracing");
  lit = [];
  const source = target?.closest?.("[data-m]");
  if (!source) return;
  const card = source.closest(".card");
  // A table may list a host's vector, and not the x, y and z that the map draws.
  const chain = source.dataset.m.split(" ");
  while (chain.length > 1 && !card.querySelector(`table [data-m="${chain.join(" ")}"]`)) chain.pop();
  lit = [...card.querySelectorAll(`[data-m~="${chain.at(-1)}"]`)];
  for (const element of lit) element.classList.add("lit");
  card.classList.add("tracing");
  lit.push(card);
}

document.addEventListener("mouseover", ({ target }) => {
  light(target.closest("[data-m]") ?? document.activeElement);
});
document.addEventListener("focusin", ({ target }) => light(target));
document.addEventListener("focusout", () => light(null));

const search = document.querySelector("input[type=search]");
if (search) {
  let sections;
  search.hidden = false;
  search.addEventListener("input", () => {
    sections ??= [...document.querySelectorAll(".section")].map((section) => {
      const titles = section.querySelectorAll("h2, h3, summary .badge");
      return [section, [...titles].map((title) => title.textContent).join("\n").toLowerCase()];
    });
    const wanted = search.value.trim().toLowerCase();
    for (const [section, words] of sections) section.hidden = !words.includes(wanted);
  });
}
