// Editing a project's whole text. The edit is a draft of that project until it is saved or discarded.

import { ask, offerUndo } from "../kit/ask.js";
import { button, copied, h } from "../kit/dom.js";
import { dropZone } from "../kit/drop.js";
import { guarded, note, noteBox } from "../kit/notice.js";
import { call, upload } from "../kit/server.js";
import { FORMATS, partChoice } from "./parts.js";

const PROSE =
  "# starts a chapter, and [not read] after its title keeps that silent. Name: gives a paragraph to a speaker. " +
  "[pause 2s] is a pause. Sentences that you leave as they are keep their audio.";
const TIMED = "Each subtitle is spoken at its time. Name: gives it to a speaker. Unchanged ones keep their audio.";
const TOO_LONG = "This is too long for the browser to keep as a draft. Save it before you leave the page.";

/** @param {import("./project.js").Project} project */
export function wholeText(project) {
  const text = h("textarea", { rows: 20, dir: "auto", value: project.recall("text") ?? "" });
  const [hint, problem, wayBack, parts] = [h("p.studio-muted"), noteBox(), noteBox(), partChoice()];
  const stored = () => call("script/whole_text", { project: project.id });
  const edit = (/** @type {string} */ value) => project.act("edit_whole_text", { text: value });
  const keep = () => note(problem, project.remember("text", text.value) ? "" : TOO_LONG, "warning");
  text.oninput = keep;

  async function open() {
    await project.lines.editor.settle();
    text.value = await stored();
    element.hidden = false;
    text.setSelectionRange(0, 0);
    text.focus();
  }

  function close() {
    project.remember("text", null);
    element.hidden = true;
    text.value = "";
    opener.focus();
  }

  async function save() {
    const [before, after] = [await stored(), text.value];
    if (after === before) return close();
    const saved = await edit(after);
    close();
    hold({ before, saved });
  }

  /** @param {{ before: string, saved: string } | null} replaced */
  function hold(replaced) {
    if (!project.remember("replaced", replaced)) project.remember("replaced", null);
    if (!replaced) return note(wayBack, "");
    const undo = () => edit(replaced.before).then(() => hold(null));
    offerUndo(wayBack, "Your edit of the whole text is saved.", async () => {
      await project.lines.editor.settle();
      if ((await stored()) === replaced.saved) return undo();
      hold(replaced);
      await ask(`Put back the earlier text of “${project.state.title}”?`, "Put it back", undo, {
        detail: "The text has been changed since that edit, and those changes will be lost too.",
      });
    });
    wayBack.append(
      " ",
      button("Dismiss", () => hold(null)),
    );
  }

  async function cancel() {
    if (text.value === (await stored())) close();
    else await ask(`Discard your changes to “${project.state.title}”?`, "Discard", close);
  }

  async function copy() {
    text.select();
    note(problem, (await copied(text.value)) ? "Copied." : "The text is selected. Copy it with your keyboard.", "info");
  }

  const replace = async (/** @type {File[]} */ [file]) => {
    const act = async () => {
      const notices = await project.act("replace_text", { ...(await upload(file)), include: parts.chosen() });
      close();
      note(project.told, notices, "warning");
    };
    await ask(`Replace the text of “${project.state.title}” with ${file.name}?`, "Replace", act, {
      detail: "Sentences that are the same keep their audio.",
    });
  };

  const opener = button("Edit the whole text", guarded(project.problem, open));
  const element = h(
    "section.studio-card.studio-stack.script-whole",
    { hidden: project.recall("text") === null },
    h(
      "div.studio-row",
      {},
      button("Save the text", guarded(problem, save), { kind: "primary" }),
      button("Cancel", guarded(problem, cancel)),
      button("Copy", copy),
    ),
    problem,
    h("label.studio-field", {}, h("span", {}, "Whole text"), text),
    hint,
    dropZone({ label: "Or replace it with a file", hint: `${FORMATS} Or SRT or VTT.` }, replace),
    parts.element,
  );
  const show = (/** @type {{ timed: boolean }} */ { timed }) => (hint.textContent = timed ? TIMED : PROSE);
  hold(project.recall("replaced"));
  return { element, opener, wayBack, show };
}
