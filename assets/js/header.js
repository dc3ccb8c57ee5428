// The header: the theme switch, the tabs, running downloads and the connection status.

import { find, h } from "./kit/dom.js";
import { note, noteBox } from "./kit/notice.js";
import { poller } from "./kit/poll.js";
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
  watchStudio();
}

function watchStudio() {
  let lastRun = "";
  const refresh = poller({
    ask: () => call("studio/status").catch(() => null),
    busy: () => true,
    everyMs: EVERY_MS,
    show(status) {
      find("#studio-offline").hidden = Boolean(status);
      if (!status) return;
      answered(Boolean(lastRun) && status.run !== lastRun);
      lastRun = status.run;
      find("#studio-banner").replaceChildren(...status.downloads.map(download));
    },
  });
  refresh();
}

/** @param {import("./kit/job.js").Job} job */
function download({ message, fraction, error }) {
  if (error) return Object.assign(note(noteBox(), `${error.message} To retry, use the System tab.`), { role: null });
  return h("label.studio-note", {}, message, h("progress", { value: fraction }));
}
