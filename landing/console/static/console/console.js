// A preview holds only for the input that it was made from.
document.addEventListener("input", (event) => {
  const outdated = event.target.closest("[data-outdates]")?.dataset.outdates;
  document.getElementById(outdated)?.setAttribute("hidden", "");
});

// A long repair goes on round by round, for as long as its page is open.
document.addEventListener("DOMContentLoaded", () => document.querySelector("form[data-continues]")?.submit());
