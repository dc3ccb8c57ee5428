// The user's vocabulary: one list of names and terms for all speech recognition.

import { button, composing, fold, h } from "../kit/dom.js";
import { fill, keep } from "../kit/memory.js";
import { guarded, noteBox } from "../kit/notice.js";
import { request } from "../kit/server.js";

const ROUTE = "/v1/audio/vocabulary";
const changes = new EventTarget();

/**
 * @param {string[]} terms
 * @returns {Promise<string>} what was done, in words
 */
export async function addTerms(terms) {
  const headers = { "Content-Type": "application/json" };
  const response = await request(ROUTE, { method: "POST", headers, body: JSON.stringify({ terms }) });
  changes.dispatchEvent(new Event("change"));
  return (await response.json()).message;
}

/** @param {string} key where the browser keeps terms that are typed but not yet added */
export function vocabularyList(key) {
  const [problem, status] = [noteBox(), h("p.studio-muted", { role: "status" })];
  const [count, terms] = [h("span.studio-muted"), h("ul.vocabulary-terms", { ariaLabel: "Terms" })];
  const input = h("input", { type: "text", ariaLabel: "New terms", placeholder: "Siobhan, kubectl", dir: "auto" });
  const file = h("input", { type: "file", accept: ".txt,.csv,.tsv", hidden: true });
  let [turn, drawn, adding] = [0, "", false];

  /** @param {() => Promise<string>} work */
  const change = (work) =>
    guarded(problem, async () => {
      status.textContent = "";
      status.textContent = await work().finally(refresh);
    })();

  async function add() {
    const typed = input.value;
    const given = typed.split(/[,;，、]/).filter((/** @type {string} */ term) => term.trim());
    if (adding || !given.length) return input.focus();
    adding = true;
    await change(async () => {
      const message = await addTerms(given);
      if (input.value === typed) fill(input, "");
      return message;
    });
    adding = false;
  }

  /**
   * @param {string} term
   * @param {MouseEvent} event
   */
  function remove(term, event) {
    // The second click of a double-click would land on the term that takes this one's place.
    if (event.detail > 1) return;
    input.focus({ preventScroll: true });
    change(async () => {
      await request(`${ROUTE}?${new URLSearchParams({ term })}`, { method: "DELETE" });
      return `Removed ${term}.`;
    });
  }

  async function refresh() {
    const mine = ++turn;
    /** @type {{ terms: string[], limit: number }} */
    const now = await (await request(ROUTE)).json();
    if (mine !== turn || drawn === JSON.stringify(now)) return;
    drawn = JSON.stringify(now);
    count.textContent = now.terms.length
      ? `${now.terms.length.toLocaleString()} of ${now.limit.toLocaleString()} terms`
      : "Names and terms to expect";
    const chip = (/** @type {string} */ term) =>
      h(
        "li",
        {},
        h("bdi", {}, term),
        h("button", { type: "button", ariaLabel: `Remove ${term}`, onclick: remove.bind(null, term) }, "×"),
      );
    terms.replaceChildren(...now.terms.map(chip));
  }

  input.onkeydown = (/** @type {KeyboardEvent} */ event) => event.key === "Enter" && !composing(event) && add();
  // A one-line field would join a pasted list into a single term.
  input.onpaste = (/** @type {ClipboardEvent} */ event) => {
    const pasted = event.clipboardData?.getData("text").trim() ?? "";
    if (!/[\n\t]/.test(pasted)) return;
    event.preventDefault();
    input.setRangeText(pasted.split(/\s*[\n\t]\s*/).join(", "), input.selectionStart, input.selectionEnd, "end");
    input.dispatchEvent(new Event("input"));
  };
  file.onchange = () => {
    const body = new FormData();
    body.append("file", file.files[0]);
    file.value = "";
    change(async () => (await (await request(`${ROUTE}/import`, { method: "POST", body })).json()).message);
  };
  // The page's header reports a lost connection.
  const refreshQuietly = () => refresh().catch(() => {});
  changes.addEventListener("change", refreshQuietly);
  addEventListener("focus", refreshQuietly);

  const element = fold(
    "Vocabulary",
    h("p.studio-muted", {}, "These spellings are preferred in all transcripts, captions and dictation."),
    h("div.vocabulary-new", {}, h("label.studio-field", {}, input), button("Add", add)),
    problem,
    terms,
    h(
      "div.studio-row",
      {},
      button("Import a list", () => file.click(), { title: "A text or CSV file" }),
      file,
      status,
    ),
  );
  keep(input, key);
  element.classList.add("vocabulary");
  element.querySelector("summary")?.append(count);
  return { element, refresh };
}
