// A browser refuses to send a file that was saved again after it was first sent. A copy of the input that was made
// before then has no such memory, so each request gets a fresh copy of that. Where even that cannot be
// read, the page asks for the file again.
let unsent = null;

// Choosing the same name again would otherwise count as no change.
document.addEventListener("click", ({ target }) => {
  if (target.matches("#upload [type=file]")) target.value = "";
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("#upload [type=file]")) {
    unsent = target.cloneNode();
    document.getElementById("choose-again").hidden = true;
  } else if (target.matches("[data-redraws]")) {
    target.form.requestSubmit(document.getElementById("redraw"));
  }
});

document.addEventListener("htmx:confirm", async (event) => {
  if (event.target.id !== "upload") return;
  const input = event.target.querySelector("[type=file]");
  if (!input.files.length) return;
  event.preventDefault();
  if (unsent?.files.length) input.files = unsent.cloneNode().files;
  try {
    await new Response(new FormData(event.target)).blob();
  } catch {
    input.value = "";
    document.getElementById("choose-again").hidden = false;
    return;
  }
  event.detail.issueRequest(true);
});

document.addEventListener("htmx:afterSettle", () => {
  const news = document.querySelector("#result [role=alert]") ?? document.querySelector("#outcome header");
  news?.scrollIntoView({ block: "center" });
});
