// The common settings. Changes are a draft until they are saved; the API key is never stored in the browser.

import { ask } from "../kit/ask.js";
import { button, checkbox, fold, h, number, offer, select } from "../kit/dom.js";
import { recall, remember } from "../kit/memory.js";
import { guarded, note, noteBox } from "../kit/notice.js";
import { call } from "../kit/server.js";

const DRAFT = "system settings";
const MINUTES_A_YEAR = 525600;

/** @param {() => Promise<void>} refresh */
export function settingsPanel(refresh) {
  const outcome = noteBox();
  const threads = number("Threads for each model", { min: 1, max: 1024, placeholder: "All cores" });
  const idle = number("Minutes before an unused model is unloaded", { min: 0.01, max: MINUTES_A_YEAR });
  /** @type {Record<string, { element: HTMLElement, input: any }>} */
  const fields = {
    device: select("Run models on"),
    dtype: select("Precision", [
      ["Automatic", "auto"],
      ["Full (float32)", "float32"],
      ["Half (float16)", "float16"],
      ["Half (bfloat16)", "bfloat16"],
    ]),
    threads,
    idle_s: idle,
    auto_download: checkbox("Download the basic models without asking"),
    chat_url: text("Chat server address", { placeholder: "http://127.0.0.1:11434/v1" }),
    chat_model: text("Model name"),
    chat_key: text("API key", { type: "password", autocomplete: "new-password" }),
  };
  const notes = Object.fromEntries(Object.keys(fields).map((name) => [name, h("p", { hidden: true })]));
  const rows = Object.fromEntries(
    Object.entries(fields).map(([name, field]) => [name, h("div", {}, field.element, notes[name])]),
  );
  const held = (/** @type {any} */ input) => (input.type === "checkbox" ? "checked" : "value");
  for (const [name, { input }] of Object.entries(fields)) {
    input.oninput = () => {
      if (name !== "chat_key") remember(DRAFT, { ...recall(DRAFT), [name]: input[held(input)] });
      note(outcome, "");
      showUnsaved();
    };
  }
  const save = button("Save settings", () => {}, { type: "submit", kind: "primary" });
  const revert = guarded(outcome, () => {
    remember(DRAFT, null);
    fields.chat_key.input.value = "";
    return load();
  });
  const unsaved = h("div.studio-row", {}, save, button("Discard", revert), h("span.studio-muted", {}, "Not saved yet"));

  function showUnsaved() {
    unsaved.hidden = !recall(DRAFT) && !fields.chat_key.input.value;
  }

  async function load() {
    const [{ now, gpus }, draft] = [await call("system/settings"), recall(DRAFT, {})];
    /** @type {[string, string][]} */
    const devices = [["Automatic", "auto"], ["CPU only", "cpu"], ...gpus];
    if (!devices.some(([, id]) => id === now.device.value)) devices.push([now.device.value, now.device.value]);
    offer(fields.device.input, devices);
    for (const [name, { input }] of Object.entries(fields)) {
      const { value, variable, needs_restart } = now[name];
      const shown = name === "idle_s" ? Number((value / 60).toFixed(2)) : (value ?? "");
      if (name === "chat_key") input.placeholder = value ? "Saved. Type another to replace it." : "If it needs one";
      else input[held(input)] = variable ? shown : (draft[name] ?? shown);
      input.disabled = Boolean(variable);
      const waiting = needs_restart ? "Restart the studio for this to take effect." : "";
      note(notes[name], variable ? `The variable \`${variable}\` overrides this setting.` : waiting, "info");
    }
    // Without a GPU there is nothing to choose.
    for (const name of ["device", "dtype"]) rows[name].hidden = !gpus.length && fields[name].input.value === "auto";
    showUnsaved();
    forget.hidden = !now.chat_key.value || Boolean(now.chat_key.variable);
  }

  /** @param {string} name */
  function read(name) {
    const { input } = fields[name];
    if (name === "threads") return threads.read();
    if (name !== "idle_s") return input[held(input)];
    const minutes = idle.read();
    if (minutes === null) throw new Error("Give the minutes before an unused model is unloaded.");
    return 60 * minutes;
  }

  const onsubmit = guarded(outcome, async (/** @type {Event} */ event) => {
    event.preventDefault();
    const names = [...Object.keys(recall(DRAFT, {})), ...(fields.chat_key.input.value ? ["chat_key"] : [])];
    const values = Object.fromEntries(
      names.filter((name) => !fields[name].input.disabled).map((name) => [name, read(name)]),
    );
    const notices = await call("system/change", { values });
    remember(DRAFT, null);
    fields.chat_key.input.value = "";
    await Promise.all([load(), refresh()]);
    note(outcome, ["Saved.", ...notices], "info");
  });
  const erase = () => call("system/change", { values: { chat_key: "" } }).then(load);
  const forget = button("Remove the key", () => ask("Remove the chat server's key?", "Remove", erase), {
    kind: "danger",
  });
  const element = fold(
    "Settings",
    h("form.studio-stack", { onsubmit, noValidate: true }, ...Object.values(rows), forget, unsaved, outcome),
  );
  element.open = matchMedia("(min-width: 1001px)").matches;
  return { element, load: guarded(outcome, load) };
}

/**
 * @param {string} label
 * @param {Record<string, string>} [properties]
 */
function text(label, properties) {
  const input = h("input", { type: "text", ...properties });
  return { element: h("label.studio-field", {}, h("span", {}, label), input), input };
}
