// The preset dropdown, with saving, renaming and deleting.

import { ask, offerUndo, STAY_OPEN } from "./ask.js";
import { button, h, offer, select } from "./dom.js";
import { recall, remember } from "./memory.js";
import { guarded, note, noteBox } from "./notice.js";
import { call } from "./server.js";
import { goTo } from "./tabs.js";

const OWN = "Your own settings";

/**
 * Call `refresh` when the tab shows, and `changed` when the user changes one of the form's values.
 * @param {"speak" | "listen"} kind
 * @param {string} key where the choice is remembered
 * @param {{ read: () => Record<string, unknown>, snapshot: () => object, apply: (preset: any) => unknown }} form
 *   `read` gives a preset's keys, and `snapshot` the same unchecked.
 *   `apply` gets null for the default settings, and throws if it cannot apply them.
 */
export function presetPicker(kind, key, { read, snapshot, apply }) {
  /** @type {any[]} */
  let presets = [];
  const [{ element: field, input }, about, problem] = [select("Preset"), h("p.studio-muted"), noteBox()];
  const chosen = () => presets.find(({ id }) => id === recall(key));
  const custom = () => !chosen() && recall(key, "") !== "";
  const [undoBox, faulty] = [noteBox(), noteBox()];
  const save = button("Save as a preset", () => ask("Save these settings", "Save", store, { label: "Preset name" }));
  const rename = button("Rename", () => {
    const { id, name: value } = chosen();
    const act = (/** @type {string} */ name) => call("presets/rename", { kind, preset: id, name }).then(refresh);
    ask(`Rename “${value}”`, "Rename", act, { label: "Preset name", value });
  });
  const askToDelete = (/** @type {{ id: string, name: string }} */ { id, name }) =>
    ask(`Delete the preset “${name}”?`, "Delete", () => call("presets/delete", { kind, preset: id }).then(refresh));
  const remove = button("Delete", () => askToDelete(chosen()));

  input.onchange = guarded(problem, async () => {
    const preset = presets.find(({ id }) => id === input.value) ?? null;
    try {
      if (preset?.needs) {
        note(problem, `${preset.name} needs ${preset.needs.text}, so nothing was changed. `, "warning");
        problem.append(button("Show it", () => goTo("system", { model: preset.needs.model })));
        return;
      }
      await replace(preset, preset?.id ?? "");
    } catch (error) {
      if (!preset?.own) throw error;
      // A preset that cannot be applied cannot be selected either, so this is the only way to delete it.
      const drop = button("Delete this preset", async () => (await askToDelete(preset)) && note(problem, ""));
      note(problem, error).append(" ", drop);
    } finally {
      // While the list has the focus it stays where it is, so that the arrow keys can pass such a preset.
      if (input !== document.activeElement) draw();
    }
  });
  input.onblur = draw;

  /** Apply settings and select the option `id`. Offers Undo if that replaces the user's own settings. */
  async function replace(/** @type {object | null} */ settings, id = "?") {
    const before = custom() && { ...snapshot(), name: OWN };
    await apply(settings);
    remember(key, id);
    draw();
    if (!before) return;
    offerUndo(undoBox, `${OWN} were replaced.`, async () => {
      await apply(before);
      changed();
    });
  }

  async function store(/** @type {string} */ name) {
    const write = async () => {
      remember(key, await call("presets/save", { kind, name, values: read() }));
      await refresh();
    };
    await refresh();
    const old = presets.find((preset) => preset.own && preset.name.toLowerCase() === name.trim().toLowerCase());
    if (!old) return write();
    return (await ask(`Replace the preset “${old.name}”?`, "Replace", write)) || STAY_OPEN;
  }

  function draw() {
    const preset = chosen();
    /** @type {[string, string][]} */
    const choices = presets.map(({ id, name, needs }) => [needs ? `${name} (needs a download)` : name, id]);
    offer(input, [["Default settings", ""], ...choices], preset?.id ?? "");
    if (custom()) input.prepend(Object.assign(new Option(OWN, "?", false, true), { disabled: true }));
    Object.assign(about, { textContent: preset?.description ?? "", hidden: !preset?.description });
    rename.hidden = remove.hidden = !preset?.own;
  }

  async function refresh() {
    const [listed, problems] = await Promise.all([call("presets/listed", { kind }), call("presets/problems")]);
    presets = listed;
    note(faulty, problems.length ? ["A preset file has a mistake, so it is left out.", ...problems] : "", "warning");
    draw();
  }

  function changed() {
    remember(key, "?");
    for (const box of [problem, undoBox]) note(box, "");
    draw();
  }

  const buttons = h("div.studio-row", {}, save, rename, remove);
  draw();
  return {
    element: h("div.studio-stack", {}, field, about, problem, undoBox, faulty),
    buttons,
    refresh,
    changed,
    replace,
  };
}
