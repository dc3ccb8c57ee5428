// The light switch, the tabs, downloads under way, and whether the studio answers.

import { find, h, note, noteBox } from "./kit/dom.js";
import { answered, call } from "./kit/server.js";
import { mountTabs } from "./kit/tabs.js";

const KEY = "speech-studio-theme";
const EVERY_MS = 1500;

export function mount() {
  const chosen = localStorage.getItem(KEY);
  if (chosen) document.body.classList.toggle("dark", chosen === "dark");
  find("#studio-light").addEventListener("click", () => {
    localStorage.setItem(KEY, document.body.classList.toggle("dark") ? "dark" : "light");
  });
  mountTabs();
  watch();
}

/** @param {string} [lastRun] */
async function watch(lastRun) {
  const status = await call("studio/status").catch(() => null);
  find("#studio-offline").hidden = Boolean(status);
  if (status) {
    answered(Boolean(lastRun) && status.run !== lastRun);
    find("#studio-banner").replaceChildren(...status.downloads.map(download));
  }
  setTimeout(watch, EVERY_MS, status?.run ?? lastRun);
}

/** @param {{ message: string, fraction: number, state: string }} download */
function download({ message, fraction, state }) {
  if (state === "failed") return Object.assign(note(noteBox(), message), { role: null });
  return h("label.studio-note", {}, message, h("progress", { value: fraction }));
}
