"use strict";

// A second key before the next page has come would act on a reply that was not read.
let leaving = false;
addEventListener("submit", (event) => {
  if (leaving) event.preventDefault();
  leaving = event.target.method === "post";
});
addEventListener("pageshow", () => (leaving = false));

addEventListener("keydown", (event) => {
  const typing = event.target.matches("input, select");
  if (leaving || typing || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  document.querySelector(`[data-key="${CSS.escape(event.key)}"]`)?.click();
});

// The choice holds for this tab's later pages, so that a labeller makes it once.
const unfolder = document.querySelector("[data-unfold]");
function unfold(open) {
  sessionStorage.unfolded = open;
  for (const fold of document.querySelectorAll("details.offensive")) fold.open = open;
}
unfolder?.addEventListener("click", () => unfold(!!document.querySelector(".offensive:not([open])")));
if (unfolder && sessionStorage.unfolded === "true") unfold(true);

// Keep one part of the page up to date, and load all of it again once that part is gone.
async function follow(part) {
  try {
    const response = await fetch(location.href);
    if (response.ok) {
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      const fresh = page.querySelector("[data-follow]");
      if (!fresh) return location.reload();
      if (!fresh.isEqualNode(part)) part.replaceChildren(...fresh.childNodes);
    }
  } catch {
    return; // The viewer has stopped.
  }
  setTimeout(follow, 1000 * part.dataset.follow, part);
}

for (const part of document.querySelectorAll("[data-follow]")) {
  setTimeout(follow, 1000 * part.dataset.follow, part);
}
