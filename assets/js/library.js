// The Library tab: takes and transcripts, a page at a time.

import { ask, dialog } from "./kit/ask.js";
import { button, find, h, select } from "./kit/dom.js";
import { list } from "./kit/list.js";
import { keep, recall, remember } from "./kit/memory.js";
import { guarded, noteBox } from "./kit/notice.js";
import { call } from "./kit/server.js";
import { goTo, onShow } from "./kit/tabs.js";
import { about, downloadLinks, playButton, shortTitle } from "./takes.js";

const PAGE_KEY = "library page";
const TYPING_MS = 150;

/** @typedef {import("./takes.js").Item} Item */

export function mount() {
  /** @type {HTMLInputElement} */
  const query = find("#library-query :is(input, textarea)");
  const kind = select("Show", [
    ["Everything", ""],
    ["Takes", "take"],
    ["Transcripts", "transcript"],
  ]);
  const [problem, place, rows] = [noteBox(), h("span.studio-muted"), list("Takes and transcripts", describe)];
  let [number, turn, timer] = [recall(PAGE_KEY, 0), 0, 0];
  const showPage = guarded(problem, refresh);
  const turnBy = (/** @type {number} */ step) => async () => {
    await showPage(number + step);
    rows.element.querySelector("button")?.focus();
  };
  const [newer, older] = [button("Newer", turnBy(-1)), button("Older", turnBy(1))];
  const pages = h("div.studio-row.library-pages", { hidden: true }, newer, place, older);

  async function refresh(wanted = number) {
    const mine = ++turn;
    const found = await call("library/items", { query: query.value, kind: kind.input.value, number: wanted });
    if (mine !== turn) return;
    remember(PAGE_KEY, (number = found.number));
    const empty = "Nothing here yet. What you speak, caption and transcribe is kept here.";
    rows.show(found.rows, query.value.trim() ? "Nothing matches that search." : empty);
    [newer.disabled, older.disabled, pages.hidden] = [!number, !found.more, !number && !found.more];
    place.textContent = `Page ${number + 1}`;
  }

  function describe(/** @type {Item} */ item) {
    const { id, title } = item;
    const name = `“${shortTitle(item)}”`;
    const action = (/** @type {string} */ label, /** @type {() => unknown} */ act, tone = "") =>
      button(label, guarded(problem, act), { ariaLabel: `${label} ${name}`, kind: tone });
    const change = (/** @type {string} */ what, /** @type {object} */ values) =>
      call(`library/${what}`, { id, ...values }).then(() => refresh());
    const open = () => (item.kind === "take" ? goTo("speak", { take: id }) : goTo("transcribe", { transcript: id }));
    const rename = () =>
      ask(`Rename ${name}`, "Rename", (answer) => change("rename", { title: answer }), {
        label: "Title",
        value: title,
      });
    const remove = () =>
      ask(`Delete the ${item.kind} ${name}?`, "Delete", () => change("delete", { kind: item.kind }), {
        detail: "This cannot be undone.",
      });
    const speak = async () => goTo("speak", { text: await call("library/text", { id }) });
    const own =
      item.kind === "take"
        ? [action("Reuse", () => reuse(id))]
        : [action("Open", open), action("Rename", rename), item.text && action("Speak", speak)];
    return {
      title,
      about: about(item),
      open,
      lead: item.audio ? playButton(item) : h("span.library-page", { ariaHidden: "true" }, "¶"),
      actions: [...own, action("Download", () => download(item)), action("Delete", remove, "danger")],
      below: [item.kind === "transcript" && h("p.library-text", { dir: "auto" }, item.text || "No speech was heard.")],
    };
  }

  find("#library-kind").append(kind.element);
  find("#library-items").append(problem, rows.element, pages);
  keep(query, "library query");
  keep(kind.input, "library kind");
  for (const field of [query, kind.input]) {
    field.addEventListener("input", () => {
      clearTimeout(timer);
      timer = setTimeout(showPage, TYPING_MS, 0);
    });
  }
  onShow("library", () => showPage());
}

/** @param {string} id */
async function reuse(id) {
  const take = await call("speak/take", { id });
  if (!take) throw new Error("That take is no longer in the library.");
  goTo("speak", { text: take.text, settings: take.settings });
}

/** @param {Item} item */
function download(item) {
  const choices = h(
    "div.studio-row",
    { onclick: () => box.close() },
    ...downloadLinks(item),
    button("Cancel", () => {}),
  );
  const box = dialog(`Download “${shortTitle(item)}”`, choices);
}
