// The pronunciation dictionary.

import { counted } from "../document/words.js";
import { dialog, offerUndo } from "../kit/ask.js";
import { button, checkbox, h } from "../kit/dom.js";
import { dropZone } from "../kit/drop.js";
import { list } from "../kit/list.js";
import { fill, keep } from "../kit/memory.js";
import { guarded, note, noteBox } from "../kit/notice.js";
import { Player } from "../kit/player.js";
import { call, request } from "../kit/server.js";

/** @typedef {[written: string, spoken: string, matchCase: boolean, project: string]} Entry */

const SHOWN = 50;
const TYPING_MS = 300;

/**
 * An entry is previewed as an inline override, so that its capitals mean stress. The ˑ stops plain letters from looking like a link.
 * @param {string} spoken
 */
function audible(spoken) {
  if (/^\/.+\/$/.test(spoken)) return `[word](/${spoken.slice(1, -1)}ˑ/)`;
  return spoken && `[word](say: ${spoken.replace(/[()]/g, " ")})`;
}

/**
 * A hidden player, and a handler that says a text in it.
 * @param {string} voice
 * @param {HTMLElement} problem
 */
export function hearing(voice, problem) {
  const player = new Player("the word", { compact: true });
  player.element.hidden = true;
  const hear = guarded(problem, async (/** @type {string} */ input, /** @type {any} */ pressed) => {
    if (!input.trim()) throw new Error("Type a word to hear.");
    pressed.textContent = "Generating…";
    const body = JSON.stringify({ input, voice, response_format: "wav", proof: false });
    const sent = { method: "POST", headers: { "Content-Type": "application/json" }, body };
    const response = await request("/v1/audio/speech", sent).finally(() => (pressed.textContent = "Hear"));
    URL.revokeObjectURL(player.url);
    player.open({ url: URL.createObjectURL(await response.blob()) });
    player.play(0);
  });
  return { hear, player };
}

/**
 * @param {string} voice the voice used to preview entries
 * @param {() => unknown} changed called after the dictionary changes
 * @param {string} [project] the open one, which may have entries of its own
 * @param {string} [only] a word to correct. The dialog then shows no other entries, and closes on saving.
 */
export function openDictionary(voice, changed, project = "", only = "") {
  const problem = noteBox();
  const { hear, player } = hearing(voice, problem);
  const [written, spoken] = ["Siobhan", "shiv-AWN"].map((placeholder) =>
    h("input", { type: "text", placeholder, dir: "auto" }),
  );

  const [matchCase, effect] = [checkbox("Match case"), h("span.studio-muted", { role: "status" })];
  /** @type {boolean | null} Null leaves it to the studio, which matches case for a name that is also a word. */
  let wantedCase = null;
  let timer = 0;
  const here = checkbox("Only in this project");
  here.element.hidden = !project;
  const entry = () => ({ written: written.value, spoken: spoken.value, match_case: wantedCase });

  /** Show what saving the entry would do. */
  async function preview() {
    const values = () => ({ ...entry(), project, only_here: here.input.checked });
    const asked = values();
    const found = await call("dictionary/preview", asked).catch(() => null);
    if (JSON.stringify(asked) !== JSON.stringify(values())) return;
    matchCase.input.checked = found?.match_case ?? wantedCase ?? false;
    effect.textContent = typeof found?.count === "number" ? `Changes ${counted(found.count, "sentence")} here.` : "";
  }

  written.oninput = spoken.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(preview, TYPING_MS);
  };
  here.input.onchange = preview;
  matchCase.input.onchange = () => {
    wantedCase = matchCase.input.checked;
    return preview();
  };

  async function show() {
    /** @type {Entry[]} */
    const entries = await call("dictionary/entries", { project });
    const wanted = search.value.trim().toLowerCase();
    const found = entries.filter(([word]) =>
      only ? word.toLowerCase() === only.toLowerCase() : word.toLowerCase().includes(wanted),
    );
    rows.show(found.slice(0, SHOWN).map((stored) => ({ id: `${stored[3]} ${stored[0]}`, stored })));
    searching.hidden = Boolean(only) || (entries.length <= SHOWN && !wanted);
    rest.textContent = found.length > SHOWN ? `And ${found.length - SHOWN} more.` : "";
  }

  /**
   * @param {"put" | "remove"} action
   * @param {Record<string, unknown>} values
   */
  async function change(action, values) {
    const replaced = await call(`dictionary/${action}`, values);
    await Promise.all([show(), changed()]);
    return replaced;
  }

  /**
   * @param {string} what "removed" or "replaced"
   * @param {Entry} entry
   */
  function undoable(what, [word, said, exact, owner]) {
    offerUndo(problem, `“${word}” as “${said}” is ${what}.`, () =>
      change("put", { written: word, spoken: said, match_case: exact, project: owner }),
    );
  }

  const rows = list("Entries", (/** @type {{ id: string, stored: Entry }} */ { stored }) => {
    const [word, said, exact, owner] = stored;
    const remove = guarded(problem, async () => {
      await change("remove", { written: word, project: owner });
      undoable("removed", stored);
    });
    return {
      title: word,
      about: [said, exact && "matches case", owner && "only in this project"].filter(Boolean).join(" · "),
      actions: [
        button("Hear", ({ target }) => hear(owner ? audible(said) : word, target), { ariaLabel: `Hear ${word}` }),
        button("Remove", remove, { kind: "danger", ariaLabel: `Remove ${word}` }),
      ],
    };
  });

  const onsubmit = guarded(problem, async (/** @type {Event} */ event) => {
    event.preventDefault();
    const replaced = await change("put", { ...entry(), project: here.input.checked ? project : "" });
    if (only) return element.close();
    wantedCase = null;
    if (replaced) undoable("replaced", replaced);
    for (const input of [written, spoken]) fill(input, "");
    written.focus();
  });
  const field = (/** @type {string} */ label, /** @type {Node} */ input) =>
    h("label.studio-field", {}, h("span", {}, label), input);
  const about =
    "Respell a mispronounced word, with the stressed syllable in capitals, or give its phonemes, as in /ʃɪvˈɔːn/. " +
    "Subtitles keep the written word. " +
    "To change just one occurrence, write [read](say: red) or [read](/ɹˈɛd/) in the text.";
  const search = h("input", { type: "search", dir: "auto", oninput: guarded(problem, show) });
  const [searching, rest] = [field("Find a word", search), h("p.studio-muted")];
  const importing = dropZone({ label: "Import entries", hint: "CSV or TSV: written, spoken" }, async ([file]) => {
    const body = new FormData();
    body.append("file", file);
    const { message } = await (await request("/v1/audio/dictionary/import", { method: "POST", body })).json();
    await Promise.all([show(), changed()]);
    note(problem, message, "info");
  });
  const element = dialog(
    only ? `Pronunciation of ${only}` : "Pronunciation",
    h(
      "form.studio-stack",
      { onsubmit },
      h("p.studio-muted", {}, about),
      h("div.studio-filters", {}, field("Written", written), field("Say it as", spoken)),
      h("div.studio-row", {}, matchCase.element, here.element, effect),
      h(
        "div.studio-row",
        {},
        button("Save entry", () => {}, { type: "submit", kind: "primary" }),
        button("Hear", ({ target }) => hear(audible(spoken.value.trim()) || written.value, target)),
      ),
      problem,
      searching,
      rows.element,
      rest,
      player.element,
      !only && importing,
      h(
        "div.studio-row.end",
        {},
        !only && h("a.studio-button", { href: "/v1/audio/dictionary?format=csv", download: "" }, "Export"),
        button("Close", () => element.close()),
      ),
    ),
  );
  if (only) {
    written.value = only;
    spoken.focus();
  } else {
    keep(written, "dictionary written");
    keep(spoken, "dictionary spoken");
  }
  guarded(problem, show)();
}
