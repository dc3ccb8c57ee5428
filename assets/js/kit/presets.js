// A list of presets that names the one in force, with saving, renaming and deleting.

import { ask } from "./ask.js";
import { button, guarded, h, note, noteBox, offer, select } from "./dom.js";
import { recall, remember } from "./memory.js";
import { call } from "./server.js";
import { goTo } from "./tabs.js";

/**
 * Call `refresh` when the tab shows, and `changed` when the user changes one of the form's values.
 * @param {"speak" | "listen"} kind
 * @param {string} key where the choice is remembered
 * @param {{ read: () => Record<string, unknown>, apply: (preset: any) => unknown }} form
 *   `read` gives a preset's keys. `apply` gets null for the usual settings, and throws if it cannot.
 */
export function presetPicker(kind, key, { read, apply }) {
  /** @type {any[]} */
  let presets = [];
  const [{ element: field, input }, about, problem] = [select("Preset"), h("p.studio-muted"), noteBox()];
  const chosen = () => presets.find(({ id }) => id === recall(key));
  const save = button("Save as a preset", () => ask("Save these settings", "Save", store, { label: "Preset name" }));
  const rename = button("Rename", () => {
    const { id, name: value } = chosen();
    const act = (/** @type {string} */ name) => call("presets/rename", { kind, preset: id, name }).then(refresh);
    ask(`Rename “${value}”`, "Rename", act, { label: "Preset name", value });
  });
  const remove = button("Delete", () => {
    const { id, name } = chosen();
    ask(`Delete the preset “${name}”?`, "Delete", () => call("presets/delete", { kind, preset: id }).then(refresh));
  });

  input.onchange = guarded(problem, async () => {
    const preset = presets.find(({ id }) => id === input.value) ?? null;
    try {
      if (preset?.needs) {
        note(problem, `${preset.name} needs ${preset.needs.text}. `, "warning");
        problem.append(button("Show it", () => goTo("system", { model: preset.needs.model })));
        return;
      }
      await apply(preset);
      remember(key, preset?.id ?? "");
    } finally {
      draw();
    }
  });

  async function store(/** @type {string} */ name) {
    const write = async () => {
      remember(key, await call("presets/save", { kind, name, values: read() }));
      await refresh();
    };
    await refresh();
    const old = presets.find((preset) => preset.own && preset.name.toLowerCase() === name.trim().toLowerCase());
    await (old ? ask(`Replace the preset “${old.name}”?`, "Replace", write) : write());
  }

  function draw() {
    const preset = chosen();
    /** @type {[string, string][]} */
    const choices = presets.map(({ id, name, needs }) => [needs ? `${name} · needs ${needs.text}` : name, id]);
    const custom = !preset && recall(key, "") !== "";
    offer(input, [["Usual settings", ""], ...choices], preset?.id ?? "");
    if (custom) input.prepend(Object.assign(new Option("Your own settings", "?", false, true), { disabled: true }));
    Object.assign(about, { textContent: preset?.description ?? "", hidden: !preset?.description });
    rename.hidden = remove.hidden = !preset?.own;
  }

  async function refresh() {
    presets = await call("presets/listed", { kind });
    draw();
  }

  function changed() {
    remember(key, "?");
    note(problem, "");
    draw();
  }

  const buttons = h("div.studio-row", {}, save, rename, remove);
  draw();
  return { element: h("div.studio-stack", {}, field, about, problem), buttons, refresh, changed };
}
