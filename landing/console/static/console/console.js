// A preview holds only for the input that it was made from.
document.addEventListener("input", (event) => {
  const outdated = event.target.closest("[data-outdates]")?.dataset.outdates;
  document.getElementById(outdated)?.setAttribute("hidden", "");
});

// The server answers a form that is sent twice with its first reply. A preview is spared being made twice.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")?.form) event.preventDefault();
});

// Once htmx has shown a form's reply, sending that form again is meant as a new request.
let repliesShown = 0;
document.addEventListener("htmx:afterSwap", () => repliesShown++);
document.addEventListener("htmx:configRequest", ({ detail }) => (detail.headers["X-Replies-Shown"] = repliesShown));

// A long repair goes on round by round, for as long as its page is open.
document.addEventListener("DOMContentLoaded", () => document.querySelector("form[data-continues]")?.submit());

// htmx is silent when a request fails, and would put the login page in a part's place once the session has ended.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (new URL(detail.xhr.responseURL).pathname === "/admin/login/") {
    detail.shouldSwap = false;
    location.reload();
  }
});

document.addEventListener("htmx:afterRequest", ({ detail }) => {
  if (detail.successful) return;
  const note = Object.assign(document.createElement("p"), { className: "bf-note bf-bad", role: "alert" });
  note.textContent = `The request failed (${detail.xhr.status || "no answer"}). It is safe to try again.`;
  detail.target.replaceChildren(note);
  detail.target.hidden = false;
});

// One box ticks a whole list, and choosing a deal for a break ticks that break.
document.addEventListener("change", ({ target }) => {
  if (target.dataset.ticks) {
    for (const box of target.form.querySelectorAll(`[name="${target.dataset.ticks}"]`)) box.checked = target.checked;
  } else if (target.matches(".bf-break [type=radio]")) {
    target.closest(".bf-break").querySelector("[name=break]").checked = true;
  }
});
