// The pronunciation dictionary. An entry is heard in the open project's voice, if there is one.

import { narratorVoice, open } from "./script.js";
import { ask, button, make, sound } from "./script-parts.js";

export function mount({ element, server }) {
  const [form, list, note] = ["form", "ul", ".studio-note"].map((selector) => element.querySelector(selector));
  const { written, spoken } = form.elements;

  async function guarded(work) {
    note.hidden = true;
    try {
      await work();
    } catch (error) {
      note.textContent = error.message;
      note.hidden = false;
    }
  }

  async function hear(input, pressed) {
    if (!input.trim()) throw new Error("Type a word to hear.");
    pressed.ariaBusy = "true";
    try {
      const body = JSON.stringify({ input, voice: narratorVoice(), response_format: "wav", proof: false });
      const headers = { "Content-Type": "application/json" };
      const response = await fetch("/v1/audio/speech", { method: "POST", headers, body });
      if (!response.ok) throw new Error((await response.json()).error.message);
      URL.revokeObjectURL(sound.src);
      sound.src = URL.createObjectURL(await response.blob());
      sound.play().catch(() => {});
    } finally {
      pressed.ariaBusy = "false";
    }
  }

  async function change(action, values) {
    await ask(server, action, values);
    await show();
    open();
  }

  function entry([word, said]) {
    const play = ({ target }) => guarded(() => hear(word, target));
    const remove = () => guarded(() => change("remove", { written: word }));
    return make(
      "li",
      { class: "studio-row" },
      make("span", {}, make("b", {}, word), ` → ${said}`),
      button("Hear", play, { "aria-label": `Hear ${word}` }),
      button("Remove", remove, { class: "studio-button danger", "aria-label": `Remove ${word}` }),
    );
  }

  async function show() {
    list.replaceChildren(...(await ask(server, "entries")).map(entry));
    list.hidden = !list.children.length;
  }

  form.elements.hear.onclick = ({ target }) => guarded(() => hear(spoken.value || written.value, target));
  form.onsubmit = (event) => {
    event.preventDefault();
    guarded(async () => {
      await change("put", { written: written.value, spoken: spoken.value });
      form.reset();
      written.focus();
    });
  };
  guarded(show);
}
