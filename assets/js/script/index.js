// The Script tab: which project is open, and starting a new one.

import { button, find, h, offer, select } from "../kit/dom.js";
import { dropZone } from "../kit/drop.js";
import { fill, keep, recall, remember } from "../kit/memory.js";
import { guarded, note, noteBox } from "../kit/notice.js";
import { call, upload } from "../kit/server.js";
import { onShow } from "../kit/tabs.js";
import { openDictionary } from "./dictionary.js";
import { FORMATS, partChoice } from "./parts.js";
import { Project } from "./project.js";
import { sendUnsaved } from "./saving.js";

const OPEN = "script project";
const NEW = "new";

export function mount() {
  /** @type {Project | undefined} */
  let project;
  const [chosen, problem, pasted] = [select("Project"), noteBox(), find("#script-pasted textarea")];
  const [barProblem, tab, parts] = [noteBox(), find("#tab-script"), partChoice()];

  /** Refresh the list of projects and open one: by default, the one that was last open. */
  async function open(wanted = recall(OPEN)) {
    remember(OPEN, wanted);
    const all = await call("script/listed");
    if (wanted !== recall(OPEN)) return;
    const id = wanted === NEW ? NEW : ((all.find((/** @type {any} */ one) => one.id === wanted) ?? all[0])?.id ?? NEW);
    remember(OPEN, id);
    offer(chosen.input, id === NEW ? [["A new project", NEW], ...labelled(all)] : labelled(all), id);
    chosen.element.hidden = !all.length;
    start.hidden = id === NEW;
    tab.dataset.view = id === NEW ? "new" : "open";
    if (project?.id !== id) {
      project = id === NEW ? undefined : new Project(id, open);
      find("#script-open").replaceChildren(project?.element ?? "");
    }
    await project?.refresh();
  }

  async function create(/** @type {Record<string, string>} */ source) {
    const { id, notices } = await call("script/create", { ...source, include: parts.chosen() });
    if (source.text) fill(pasted, "");
    await open(id);
    if (project) note(project.told, notices, "warning");
  }

  const start = button(
    "New project",
    guarded(barProblem, async () => {
      await open(NEW);
      pasted.focus();
    }),
  );
  const dictionary = () => openDictionary(project?.state?.cast[0].voice ?? "", () => project?.refresh());
  chosen.input.onchange = guarded(barProblem, () => open(chosen.input.value));
  find("#script-bar").append(chosen.element, start, button("Pronunciation", dictionary));
  find("#script-bar").after(barProblem);

  const submit = button(
    "Create project",
    guarded(problem, async () => {
      submit.disabled = true;
      await create({ text: pasted.value }).finally(() => (submit.disabled = false));
    }),
    { kind: "primary" },
  );
  const example = button("Use the example", () => {
    fill(pasted, [pasted.value.trimEnd(), pasted.placeholder].filter(Boolean).join("\n\n"));
  });
  find("#script-create").append(h("div.studio-row", {}, submit, example), problem);
  const hint = `${FORMATS} Subtitles in SRT or VTT are spoken at their times.`;
  find("#script-import").append(
    dropZone({ label: "Or import a file", hint }, async ([file]) => create(await upload(file))),
    parts.element,
  );
  keep(pasted, "script pasted");
  onShow("script", async (given) => {
    await sendUnsaved();
    await open(given?.project);
    if (project && given?.notices) note(project.told, given.notices, "warning");
  });
}

/**
 * Projects that share a title are told apart by a number and a date.
 * @param {{ id: string, title: string, created: string }[]} projects newest first
 * @returns {[string, string][]}
 */
function labelled(projects) {
  return projects.map(({ id, title, created }) => {
    const same = projects.filter((other) => other.title === title).reverse();
    const when = new Date(created).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    return [same.length > 1 ? `${title} (${same.findIndex((one) => one.id === id) + 1}) · ${when}` : title, id];
  });
}
