// Attaching a model to servers that already run it.

import { button, fold, h, offer, select } from "../kit/dom.js";
import { keep } from "../kit/memory.js";
import { guarded, note, noteBox } from "../kit/notice.js";
import { call } from "../kit/server.js";

const ABOUT =
  "Any model can run on other machines, in vLLM or vLLM-Omni. Nothing is downloaded, " +
  "and your text and audio go to those servers.";

/** @param {(regroup: boolean) => Promise<void>} refresh */
export function attachPanel(refresh) {
  const [model, outcome] = [select("Model to attach"), noteBox()];
  const urls = h("input", { type: "text", placeholder: "http://gpu-1:8091, http://gpu-2:8091" });
  const key = h("input", { type: "password", autocomplete: "new-password" });
  const onsubmit = guarded(outcome, async (/** @type {Event} */ event) => {
    event.preventDefault();
    const name = model.input.selectedOptions[0]?.text;
    const sent = call("system/attach", { model: model.input.value, urls: urls.value, key: key.value });
    note(outcome, "Asking the server…", "info");
    const notices = await sent;
    key.value = "";
    const done = `${name} is attached, and offered in the other tabs.`;
    note(outcome, [done, ...notices], notices.length ? "warning" : "info");
    await refresh(true);
  });
  const element = fold(
    "Attach a server",
    h(
      "form.studio-stack",
      { onsubmit },
      h("p.studio-muted", {}, ABOUT),
      model.element,
      h("label.studio-field", {}, h("span", {}, "Server URLs"), urls),
      h("label.studio-field", {}, h("span", {}, "API key, if it needs one"), key),
      h(
        "div",
        {},
        button("Attach", () => {}, { type: "submit", kind: "primary" }),
      ),
      outcome,
    ),
  );
  keep(urls, "system urls");

  /** @param {{ models: { id: string, name: string }[] }} state */
  function show({ models }) {
    if (model.input.length === models.length + 1) return;
    offer(model.input, [
      ["Choose a model", ""],
      ...models.map(({ id, name }) => /** @type {[string, string]} */ ([name, id])),
    ]);
  }

  /** @param {string} id */
  function open(id) {
    element.open = true;
    model.input.value = id;
    note(outcome, "");
    urls.focus();
  }

  return { element, show, open };
}
