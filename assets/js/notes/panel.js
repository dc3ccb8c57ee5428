// The side panel with a transcript's notes, and questions about it.

import { sidePanel } from "../document/frame.js";
import { ask } from "../kit/ask.js";
import { button, composing, copied, h } from "../kit/dom.js";
import { failureOf, isRunning, jobBar } from "../kit/job.js";
import { recall, remember } from "../kit/memory.js";
import { moreMenu } from "../kit/menu.js";
import { guarded, note, noteBox, toast } from "../kit/notice.js";
import { call, download, request } from "../kit/server.js";
import { goTo } from "../kit/tabs.js";
import { drawAnswer, drawNotes } from "./items.js";

const DRAFT = "notes question";
const TYPING_MS = 400;

/** @typedef {import("./items.js").Written} Written */

/** @param {{ save: () => Promise<unknown>, visit: import("./items.js").Visit }} handlers `save` sends any typing */
export function notesPanel({ save, visit }) {
  let [transcript, turn, drawn, timer] = ["", 0, "", 0];
  /** @type {{ writer: string, file: string, written: Written[] }} */
  let shown = { writer: "", file: "", written: [] };
  const [problem, about] = [noteBox(), h("p.studio-muted")];
  const [notes, answers] = [h("div.notes-list"), h("div.notes-list")];
  const begin = button("Write notes", () => write(""), { icon: "sparkle" });
  const setUp = button("Set up notes", guarded(problem, explain), { icon: "settings" });
  const question = h("input", { type: "text", dir: "auto", maxLength: 500, placeholder: "Ask about it" });
  const send = button("Ask", () => question.value.trim() && write(question.value), { icon: "send", iconOnly: true });
  const asking = h("div.notes-ask", {}, h("div.studio-field", {}, question), send);
  const more = moreMenu("More for the notes", actions, { problem });
  const job = jobBar("notes/working", async (now, watched) => {
    begin.disabled = send.disabled = isRunning(now);
    if (!watched) return;
    note(problem, failureOf(now) ?? now?.notices, now?.state === "done" ? "warning" : "error");
    if (now?.result && now.result === question.value.trim().replace(/\s+/g, " ")) setQuestion("");
    await refresh();
    if (problem.hidden && !now?.result) element.scrollIntoView({ block: "start" });
    else asking.scrollIntoView({ block: "nearest" });
  });
  const element = sidePanel("Notes", more, about, begin, setUp, notes, answers, job.element, problem, asking);
  element.classList.add("notes");
  element.hidden = true;
  question.ariaLabel = "Ask about this transcript";
  question.oninput = () => remember(DRAFT, [transcript, question.value]);
  question.onkeydown = (/** @type {KeyboardEvent} */ event) => {
    if (event.key === "Enter" && !event.repeat && !composing(event)) send.click();
  };

  function setQuestion(/** @type {string} */ text) {
    question.value = text;
    question.oninput();
  }

  function write(/** @type {string} */ asked) {
    const id = transcript;
    return guarded(problem, async () => {
      await save();
      await call("notes/write", { transcript: id, question: asked });
      if (id !== transcript) return;
      await job.watch({ transcript }, true);
      job.element.scrollIntoView({ block: "nearest" });
    })();
  }

  async function explain() {
    await refresh();
    if (shown.writer) return;
    const open = button("Open System", () => goTo("system"));
    note(problem, await call("notes/missing"), "info").append(" ", open);
    problem.scrollIntoView({ block: "nearest" });
  }

  function remove(/** @type {string} */ asked) {
    const id = transcript;
    const act = () => call("notes/delete", { transcript: id, question: asked }).then(refresh);
    return ask(asked ? `Delete the answer to “${asked}”?` : "Delete these notes?", "Delete", act);
  }

  /** @returns {import("../kit/menu.js").MenuItems} */
  function actions() {
    const url = `/studio/page/notes/${encodeURIComponent(transcript)}.md`;
    const hasNotes = shown.written[0]?.question === "";
    async function copy() {
      if (!(await copied(await (await request(url)).text())))
        throw new Error("The browser refused. Export it instead.");
      toast("The notes are copied.", "info");
    }
    return [
      { label: "Export as Markdown", icon: "download", act: () => download(url, shown.file) },
      { label: "Copy", icon: "copy", act: copy },
      hasNotes && Boolean(shown.writer) && { label: "Write again", icon: "refresh", act: () => write("") },
      hasNotes && { label: "Delete the notes", icon: "trash", danger: true, act: () => remove("") },
    ];
  }

  async function refresh() {
    const mine = ++turn;
    // The header reports a lost connection, and the tab loads again when it is back.
    const found = await call("notes/shown", { transcript }).catch(() => null);
    if (!found || mine !== turn || JSON.stringify(found) === drawn) return;
    [shown, drawn] = [found, JSON.stringify(found)];
    if (shown.writer && problem.classList.contains("info")) note(problem, "");
    draw();
  }

  function draw() {
    const { writer, written } = shown;
    const main = written.find((one) => !one.question);
    const again = (/** @type {Written} */ { question }) =>
      Boolean(writer) && button(question ? "Ask again" : "Write again", () => write(question));
    const answer = (/** @type {Written} */ one) => {
      const look = { icon: "close", iconOnly: true, kind: "quiet" };
      const discard = button("Delete this answer", () => remove(one.question), look);
      return drawAnswer(one, visit, again(one), discard);
    };
    notes.replaceChildren(...(main ? drawNotes(main, visit, again(main)).filter(Boolean) : []));
    answers.replaceChildren(...written.filter((one) => one.question).map(answer));
    about.textContent = `A summary, decisions and action items, written by ${writer || "a chat model"}.`;
    about.hidden = Boolean(main);
    begin.hidden = !writer || Boolean(main);
    setUp.hidden = Boolean(writer);
    asking.hidden = !writer;
    more.hidden = !written.length;
    element.classList.add("loaded");
  }

  return {
    element,
    /** Call it as typing is saved, since that makes the notes stale. */
    onCorrected() {
      clearTimeout(timer);
      if (shown.written.length) timer = setTimeout(refresh, TYPING_MS);
    },
    /** @param {{ id: string, lines: unknown[] }} opened */
    show({ id, lines }) {
      element.hidden = !lines.length;
      if (id !== transcript) {
        [transcript, drawn, shown] = [id, "", { ...shown, written: [] }];
        const [owner, draft] = recall(DRAFT, []);
        question.value = owner === id ? draft : "";
        note(problem, "");
        element.classList.remove("loaded");
        job.watch({ transcript });
      }
      refresh();
    },
  };
}
