// Editing a project's whole text. The edit is a draft of that project until it is saved or discarded.

import { ask, offerUndo } from "../kit/ask.js";
import { button, copied, h } from "../kit/dom.js";
import { dropZone } from "../kit/drop.js";
import { guarded, note, noteBox } from "../kit/notice.js";
import { isStale } from "../kit/saving.js";
import { call, upload } from "../kit/server.js";
import { FORMATS, partChoice } from "./parts.js";

const PROSE =
  "# starts a chapter, and [not read] after its title keeps that silent. Name: gives a paragraph to a speaker. " +
  "[pause 2s] is a pause. Sentences that you leave as they are keep their audio.";
const TIMED = "Each subtitle is spoken at its time. Name: gives it to a speaker. Unchanged ones keep their audio.";
const TOO_LONG = "This is too long for the browser to keep as a draft. Save it before you leave the page.";
const CONFLICT = "Another window has changed the same part of the text, so yours is not saved yet.";

/** @param {import("./project.js").Project} project */
export function wholeText(project) {
  const text = h("textarea", { dir: "auto", value: project.recall("text") ?? "" });
  const [hint, problem, parts] = [h("p.studio-muted"), noteBox(), partChoice()];
  const stored = () => call("script/whole_text", { project: project.id });
  // The stored text that the draft began from.
  let base = project.recall("base") ?? "";
  text.oninput = keepDraft;

  function keepDraft() {
    note(project.dropped, "");
    note(problem, project.remember("base", base) && project.remember("text", text.value) ? "" : TOO_LONG, "warning");
  }

  async function open() {
    if (element.hidden) {
      await project.settle();
      text.value = base = await stored();
      element.hidden = false;
      text.setSelectionRange(0, 0);
    }
    text.focus();
  }

  function close() {
    for (const what of ["text", "base"]) project.remember(what, null);
    element.hidden = true;
    text.value = base = "";
    note(problem, "");
    project.frame.title.focus();
  }

  /** The edit is merged with changes that were made elsewhere in the text since `from`. */
  async function save(from = base) {
    try {
      await project.change("the edit of the whole text", "edit_whole_text", { text: text.value, base: from });
    } catch (error) {
      if (!isStale(error)) throw error;
      const anyway = guarded(problem, async () => save(await stored()));
      note(problem, CONFLICT).append(
        " ",
        button("Replace theirs with mine", anyway, { title: "Undo puts theirs back" }),
      );
      return;
    }
    close();
    project.say("The text is saved.");
  }

  /** Close, and offer to bring back what was typed and not saved. */
  function discard() {
    const [typed, from] = [text.value, base];
    close();
    if (typed === from) return;
    offerUndo(project.dropped, "Your unsaved changes to the whole text are discarded.", () => {
      [text.value, base, element.hidden] = [typed, from, false];
      keepDraft();
      text.focus();
    });
  }

  async function copy() {
    text.select();
    note(problem, (await copied(text.value)) ? "Copied." : "The text is selected. Copy it with your keyboard.", "info");
  }

  async function replace(/** @type {File[]} */ [file]) {
    const act = async () => {
      const sent = await upload(file, { document: true });
      const { change, notices } = await project.act("replace_text", { ...sent, include: parts.chosen() });
      project.history.add("the replacement", change);
      project.showSteps();
      discard();
      note(project.told, notices, "warning");
      project.say("The text is replaced. Undo puts it back.");
    };
    await ask(`Replace the text of “${project.state.title}” with ${file.name}?`, "Replace", act, {
      detail: "Sentences that are the same keep their audio.",
    });
  }

  const buttons = [
    button(
      "Save the text",
      guarded(problem, () => save()),
      { kind: "primary" },
    ),
    button("Cancel", discard),
    button("Copy", copy, { icon: "copy", iconOnly: true }),
  ];
  const zone = dropZone({ label: "Or replace it with a file", hint: `${FORMATS} Or subtitles.` }, replace);
  const element = h(
    "div.studio-card.script-whole",
    { hidden: project.recall("text") === null },
    h("label.studio-field", {}, h("span", {}, "Whole text"), text),
    h("div.studio-stack", {}, h("div.studio-row", {}, ...buttons), problem, hint, zone, parts.element),
  );
  return { element, open, show: () => (hint.textContent = project.state.timed ? TIMED : PROSE) };
}
