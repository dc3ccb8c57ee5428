// The System tab. It polls while it is open and a model is downloading or running.

import { find, h } from "../kit/dom.js";
import { note, noteBox } from "../kit/notice.js";
import { poller } from "../kit/poll.js";
import { call, Offline } from "../kit/server.js";
import { onShow, openTab } from "../kit/tabs.js";
import { attachPanel } from "./attach.js";
import { machinePanel } from "./machine.js";
import { modelsPanel } from "./models.js";
import { settingsPanel } from "./settings.js";

export function mount() {
  const [sentence, problem] = [h("p.system-outlook", {}, "Checking this computer…"), noteBox()];
  const [attach, machine, settings] = [attachPanel(refresh), machinePanel(refresh), settingsPanel(refresh)];
  const models = modelsPanel(refresh, attach.open);
  find("#system").append(
    sentence,
    problem,
    h(
      "div.system-columns",
      {},
      h("div.studio-stack", {}, models.best, machine.problems),
      h("div.studio-stack.system-side", {}, settings.element, machine.element, attach.element),
      models.element,
    ),
  );

  const onError = (/** @type {Error} */ error) => error instanceof Offline || note(problem, error);
  const poll = poller({
    ask: () => call("system/state", { language: models.language() }),
    busy: ({ models: all, workers }) =>
      openTab() === "system" &&
      (workers.length > 0 || all.some((/** @type {any} */ { state }) => ["downloading", "loading"].includes(state))),
    everyMs: 1500,
    onError,
    show(state) {
      note(problem, "");
      sentence.textContent = state.sentence;
      for (const part of [models, machine, attach]) part.show(state);
    },
  });

  /** @param {boolean} [regroup] whether models may move to the lists that they now belong in */
  async function refresh(regroup = false) {
    if (regroup) models.regroup();
    await poll().catch(onError);
  }

  onShow("system", async (given) => {
    await Promise.all([refresh(true), settings.load()]);
    if (given?.model) models.reveal(given.model);
  });
}
