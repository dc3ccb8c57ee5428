// The Projects tab: starting a project and the list of them, or the one that is open.

import { button, find, fold, h } from "../kit/dom.js";
import { dropZone } from "../kit/drop.js";
import { fill, keep, recall, remember } from "../kit/memory.js";
import { guarded, note, noteBox } from "../kit/notice.js";
import { call, upload } from "../kit/server.js";
import { onShow } from "../kit/tabs.js";
import { openDictionary } from "./dictionary.js";
import { FORMATS, partChoice } from "./parts.js";
import { Project } from "./project.js";
import { sendUnsaved } from "./saving.js";
import { projectShelf } from "./shelf.js";

const OPEN = "script project";
const NEW = "new";
const EXAMPLE = `# Chapter one

The shop had been shut since 1987.

Tom: Is anyone there? [pause 1s]
Ada: Only me.`;
const ABOUT = "Give each speaker a voice, then hear and correct any sentence.";

export function mount() {
  /** @type {Project | undefined} */
  let project;
  /** @type {Map<string, Project>} Those opened before, so that each adds its listeners to the page only once. */
  const views = new Map();
  const [problem, parts, root] = [noteBox(), partChoice(), find("#script-root")];
  const pasted = h("textarea", { rows: 7, dir: "auto", placeholder: EXAMPLE });
  const shelf = projectShelf(guarded(problem, choose));

  /** Open a project: by default, the one that was last open. With `NEW` or an unknown id, show the list. */
  async function open(wanted = recall(OPEN)) {
    remember(OPEN, wanted);
    const listed = (await shelf.refresh()).find(({ id }) => id === wanted);
    if (wanted !== recall(OPEN)) return;
    if (project && (project.id !== wanted || !listed)) project.close();
    project = listed && (views.get(wanted) ?? new Project(listed, close));
    if (!project) return;
    views.set(wanted, project);
    if (!project.element.isConnected) root.prepend(project.element);
    await project.open();
  }

  async function choose(/** @type {string} */ id) {
    await open(id);
    project?.frame.focus();
  }

  async function close() {
    await project?.settle();
    await open(NEW);
  }

  async function create(/** @type {Record<string, string>} */ source) {
    const { id, notices } = await call("script/create", { ...source, include: parts.chosen() });
    if (source.text) fill(pasted, "");
    await choose(id);
    if (project) note(project.told, notices, "warning");
  }

  const importFile = async (/** @type {File[]} */ [file]) => create(await upload(file, { document: true }));
  const submit = button(
    "Create project",
    guarded(problem, () => create({ text: pasted.value })),
    { kind: "primary" },
  );
  const example = button("Use the example", () =>
    fill(pasted, [pasted.value.trimEnd(), EXAMPLE].filter(Boolean).join("\n\n")),
  );
  const dictionary = button("Pronunciation", () => openDictionary("", () => {}), { kind: "quiet", icon: "speaker" });
  const hint = `${FORMATS} Subtitles are spoken at their times.`;
  const zone = dropZone({ label: "Or import a file", hint }, importFile);
  const typing = h(
    "div.studio-card.studio-stack",
    {},
    h("div", {}, h("h2", {}, "Make an audiobook, a dialogue or a voice-over"), h("p.studio-muted", {}, ABOUT)),
    h("label.studio-field", {}, h("span", {}, "Paste a script"), pasted),
    h("p.studio-muted", {}, "# starts a chapter, and Name: gives a line to a speaker."),
    h("div.studio-row", {}, submit, example, dictionary),
    problem,
  );
  const importing = h(
    "div.studio-stack.doc-start",
    { id: "script-import" },
    zone,
    fold("Import options", parts.element),
  );
  root.append(h("div.doc-home.script-home", {}, typing, importing, shelf.element));
  keep(pasted, "script pasted");
  onShow("script", async (given) => {
    await sendUnsaved();
    await open(given?.files ? NEW : given?.project);
    if (given?.files) await zone.accept(given.files);
    if (project && given?.notices) note(project.told, given.notices, "warning");
  });
}
