// The actions on the selected sentences, and the details of one: how it is said, its takes and its problems.

import { selectionActions } from "../document/actions.js";
import { cueTimes } from "../dubbing/times.js";
import { button, h } from "../kit/dom.js";
import { menu, moreMenu } from "../kit/menu.js";
import { guarded, note, noteBox } from "../kit/notice.js";
import { call } from "../kit/server.js";
import { askForPerformance } from "./perform.js";

const QUIET = { kind: "quiet" };

/** @param {import("./project.js").Project} project */
export function sentenceActions(project) {
  const { text, problem } = project;
  const element = h("div.studio-stack.script-details", { role: "group", ariaLabel: "The selected sentence" });
  let [turn, shown] = [0, ""];

  /**
   * A handler for the selected sentence. Saving what was typed in it gives it a new id, so that comes first.
   * @param {(line: import("./lines.js").Line, number: number) => unknown} work
   */
  const onLine = (work) =>
    guarded(problem, async () => {
      await project.settle();
      if (text.selected) await work(project.lines[text.selected.first], text.selected.first);
    });

  /**
   * Give a line another take, and play it.
   * @param {string} action
   * @param {number} line
   * @param {object} [values]
   */
  async function retake(action, line, values) {
    note(project.told, await project.act(action, { line, ...values }), "warning");
    const number = text.numberOf(line);
    if (number >= 0) await project.sound.play(number, number);
  }

  const redo = onLine(async ({ key }) => {
    project.say("Making the sentence…");
    await retake("redo", key).finally(() => project.say(""));
  });
  const perform = onLine(({ key, text: written }, number) => {
    const act = (/** @type {object} */ clip) => retake("perform", key, clip);
    askForPerformance({ number: number + 1, written }, act, (error) => note(problem, error));
  });
  /** @param {boolean} whole whether to remove the parts of the first and last sentence that are not selected */
  const remove = guarded(problem, async (whole) => {
    await project.settle();
    if (!text.selected) return;
    const { first, from, last, to } = text.selected;
    const texts = new Map(Array.from({ length: last - first + 1 }, (_, at) => [first + at, ""]));
    if (!whole) texts.set(first, text.lines[first].text.slice(0, from)).set(last, text.lines[last].text.slice(to));
    await project.reword("the removal", texts);
    text.deselect();
    project.say("Removed. Undo puts it back.");
  });
  const playSelection = onLine((_, first) => project.sound.play(first, text.selected?.last));

  const play = button("Play", playSelection, { icon: "play", title: "Play this (Ctrl+Enter)", ...QUIET });
  const make = button("Make", redo, { icon: "sparkle", title: "Make the audio of this sentence", ...QUIET });
  const again = button("Retake", redo, { icon: "refresh", title: "Make another take of this sentence", ...QUIET });
  const speakers = () => (text.selected ? project.cast.items(text.selected.first, text.selected.last) : []);
  const others = () => {
    const { first = 0, last = 0 } = text.selected ?? {};
    return /** @type {import("../kit/menu.js").MenuItems} */ ([
      first === last && { label: "Perform", icon: "microphone", hint: "Act it yourself", act: perform },
      project.original.recorded && {
        label: "Play the original",
        icon: "speaker",
        act: () => project.original.play(first, last),
      },
      !project.state.timed && { label: "Start a chapter here", icon: "book", act: project.chapters.add },
      { label: "Remove", icon: "trash", danger: true, act: () => remove(true) },
    ]);
  };
  const speaker = menu("Speaker", speakers, { icon: "person", problem, ...QUIET });
  selectionActions(
    text,
    [play, make, again, speaker, moreMenu("More for this sentence", others)],
    ({ first, last }) => {
      const made = project.lines.slice(first, last + 1).some(({ take }) => take);
      play.hidden = !made;
      make.hidden = first !== last || made;
      again.hidden = first !== last || !made;
    },
  );

  async function showDetails() {
    const { selected } = text;
    const line = selected && selected.first === selected.last ? project.lines[selected.first] : null;
    const contents = JSON.stringify(line && { ...line, text: "", label: "" });
    if (contents === shown) return;
    const mine = ++turn;
    shown = contents;
    const details = line && (await call("script/details", { line: line.key }).catch(() => null));
    if (mine !== turn) return;
    const focused = element.contains(document.activeElement);
    element.replaceChildren(...(line && details ? describe(line, details).filter(Boolean) : []));
    if (focused) text.element.focus({ preventScroll: true });
  }

  /**
   * @param {import("./lines.js").Line} line
   * @param {{ spoken: string, takes: { id: string, flagged: boolean }[], flag: any }} details
   */
  function describe(line, { spoken, takes, flag }) {
    const marked = flag?.parts.map((/** @type {string} */ part, /** @type {number} */ at) =>
      at % 2 ? h("mark", {}, part || " + ") : part,
    );
    const choices = takes.map(({ id, flagged }, at) => {
      const pick = guarded(problem, () => retake("pick", line.key, { take: id }));
      return button(`Take ${at + 1}${flagged ? " (flagged)" : ""}`, pick, { ariaPressed: String(id === line.take) });
    });
    const accept = guarded(problem, () => project.act("accept", { take: line.take }));
    const buttons = [...(takes.length > 1 ? choices : []), flag && button("Sounds right", accept, { icon: "check" })];
    const late = "The lines before this one run over. Shorten them, or start this one later.";
    return [
      line.start !== null && cueTimes(project, line),
      line.late && note(noteBox(), late, "warning"),
      !flag && spoken && h("p.studio-muted", { dir: "auto" }, `Said as: ${spoken}`),
      flag && h("p.studio-note.warning", {}, "Needs review: ", ...marked, ` (${flag.problems.join("; ")})`),
      line.error && note(noteBox(), line.error),
      buttons.some(Boolean) && h("div.studio-row", {}, ...buttons),
    ];
  }

  for (const kind of ["select", "change"]) text.addEventListener(kind, showDetails);
  return {
    element,
    playSelection,
    /**
     * @param {KeyboardEvent} event
     * @param {import("../document/text.js").Selected} selected
     */
    onKey({ key, repeat }, { first, last }) {
      if (first === last || !["Backspace", "Delete"].includes(key)) return false;
      if (!repeat) remove(false);
      return true;
    },
  };
}
