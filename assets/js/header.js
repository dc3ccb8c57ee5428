// The frame around the tabs: their icons, the theme, installing, running jobs and the connection status.

import { catchDrops } from "./dropped.js";
import { button, find, h } from "./kit/dom.js";
import { icon } from "./kit/icons.js";
import { list } from "./kit/list.js";
import { poller } from "./kit/poll.js";
import { answered, call } from "./kit/server.js";
import { goTo, mountTabs } from "./kit/tabs.js";

const KEY = "speech-studio-theme";
const EVERY_MS = 1500;
const JOBS_SHOWN = 3;
/** @type {Record<string, import("./kit/icons.js").IconName>} */
const ICONS = {
  home: "home",
  speak: "speaker",
  script: "book",
  voices: "people",
  transcribe: "document",
  live: "captions",
  dictation: "microphone",
  converse: "chat",
  library: "library",
  system: "settings",
  api: "code",
};

/** @typedef {import("./kit/job.js").Job & { title: string, tab: string }} Activity */

export function mount() {
  for (const [tab, name] of Object.entries(ICONS)) find(`#studio-tabs [data-tab=${tab}]`).prepend(icon(name));
  find("#studio-tools").append(installButton(), themeButton());
  mountMoreTabs();
  mountTabs();
  catchDrops();
  watchStudio();
}

function themeButton() {
  const chosen = localStorage.getItem(KEY);
  if (chosen) document.body.classList.toggle("dark", chosen === "dark");
  const flip = () => localStorage.setItem(KEY, document.body.classList.toggle("dark") ? "dark" : "light");
  return button("Switch between light and dark", flip, { icon: "theme", iconOnly: true, kind: "quiet" });
}

/** It shows only while the browser offers to install the page. */
function installButton() {
  /** @type {any} */
  let offer;
  const install = () => {
    element.hidden = true;
    return offer.prompt();
  };
  const element = button("Install as an app", install, { icon: "download", kind: "quiet install", hidden: true });
  addEventListener("beforeinstallprompt", (event) => {
    offer = event;
    element.hidden = false;
  });
  // A studio with a key refuses a request for its manifest that has no cookie.
  const link = find("link[rel=manifest]");
  link?.replaceWith(h("link", { rel: "manifest", crossOrigin: "use-credentials", href: link.href }));
  return element;
}

/** On a phone, More unfolds the tabs that do not fit in the bar. */
function mountMoreTabs() {
  const more = find("#studio-more-tabs");
  more.prepend(icon("more"));
  document.addEventListener("click", ({ target }) => {
    more.ariaExpanded = String(target === more && more.ariaExpanded === "false");
  });
  document.addEventListener("keydown", ({ key }) => key === "Escape" && (more.ariaExpanded = "false"));
}

function watchStudio() {
  let lastRun = "";
  const [rows, rest] = [list("Jobs", describe), h("p.studio-muted")];
  const refresh = poller({
    ask: () => call("studio/status").catch(() => null),
    busy: () => true,
    everyMs: EVERY_MS,
    show(status) {
      find("#studio-offline").hidden = Boolean(status);
      /** @type {Activity[]} */
      const jobs = status?.jobs ?? [];
      // Those that are only waiting their turn come last.
      jobs.sort((a, b) => Number(b.fraction > 0) - Number(a.fraction > 0));
      rows.show(
        jobs.slice(0, JOBS_SHOWN).map((job) => ({ ...job, message: "", notices: [], job: { fraction: job.fraction } })),
      );
      rest.textContent = jobs.length > JOBS_SHOWN ? `and ${jobs.length - JOBS_SHOWN} more` : "";
      find("#studio-activity").hidden = !jobs.length;
      if (!status) return;
      answered(Boolean(lastRun) && status.run !== lastRun);
      lastRun = status.run;
    },
  });
  find("#studio-activity").append(rows.element, rest);
  refresh();
}

function describe(/** @type {Activity} */ { title, tab, left, error }) {
  return {
    title,
    about: error ? "It failed. Try again on System." : left,
    open: tab ? () => goTo(tab) : undefined,
    working: !error,
  };
}
