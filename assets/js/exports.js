// Copy and download buttons for a transcript.

const COPIED_MS = 1500;

/** `text()` gives what Copy takes. Returns `offer({ copy, id })`, which shows what can be had. */
export function connectExports(element, text) {
  const button = element.querySelector(".listen-copy");
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(text());
      button.textContent = "Copied";
    } catch {
      button.textContent = "The browser refused";
    }
    setTimeout(() => (button.textContent = "Copy"), COPIED_MS);
  });
  return ({ copy = false, id = null }) => {
    button.hidden = !copy;
    for (const link of element.querySelectorAll(".listen-exports a")) {
      link.hidden = !id;
      if (id) link.href = `/studio/transcripts/${encodeURIComponent(id)}.${link.dataset.format}`;
    }
  };
}
