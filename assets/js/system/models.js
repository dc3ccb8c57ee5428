// Every model, with its state and its buttons. A row keeps its place for as long as the tab is in view.

import { ask, dialog } from "../kit/ask.js";
import { button, fold, h, offer, select } from "../kit/dom.js";
import { progressText } from "../kit/job.js";
import { list } from "../kit/list.js";
import { moreMenu } from "../kit/menu.js";
import { note, noteBox } from "../kit/notice.js";
import { poller } from "../kit/poll.js";
import { call } from "../kit/server.js";
import { modelRemoved } from "../listening/settings.js";

const IN_USE = "It is in use, and that work will stop.";
const LOG_MS = 1500;
/** @type {Record<string, string>} */
const STATES = { downloaded: "Downloaded", attached: "On a server", loaded: "Loaded" };

/**
 * @param {() => Promise<void>} refresh
 * @param {(model: string) => void} attach
 */
export function modelsPanel(refresh, attach) {
  /** @type {Map<string, string>} */
  const places = new Map();
  /** @type {Map<string, string>} */
  const failures = new Map();
  /** @type {{ model: string, state: string }[]} */
  let running = [];

  /** Work may have started since the last poll, so this asks afresh. */
  async function inUse(/** @type {string} */ id) {
    await refresh();
    return running.some(({ model, state }) => model === id && state === "busy");
  }

  /**
   * @param {string} title
   * @param {boolean} [folded]
   */
  function group(title, folded) {
    const rows = list(title, describe);
    const element = folded
      ? fold(title, rows.element)
      : h("section", {}, h("h2.studio-heading", {}, title), rows.element);
    element.hidden = true;
    return { element, rows };
  }

  const groups = {
    best: group("Download next"),
    here: group("Your models"),
    recommended: group("Also good on this computer"),
    language: group("Voices in more languages", true),
    more: group("More models", true),
    other: group("Models that need other hardware, or a server", true),
  };
  const [best, ...rest] = Object.values(groups).map((one) => one.element);
  const language = select("Language");
  language.input.onchange = () => refresh();
  groups.language.rows.element.before(language.element);

  /** @param {any} model */
  function describe(model) {
    const { id, name, state, detail } = model;
    const send = async (/** @type {string} */ action) => {
      await call(`system/${action}`, { model: id });
      if (action === "remove") modelRemoved(id);
    };
    const control = (/** @type {string} */ label, /** @type {() => unknown} */ onclick, kind = "") =>
      button(label, onclick, { kind, ariaLabel: `${label}: ${name}` });
    const act = (/** @type {string} */ action) => async () => {
      failures.delete(id);
      await send(action).catch((error) => failures.set(id, error.message));
      await refresh();
    };
    const confirm = (/** @type {string} */ verb, /** @type {string} */ then) =>
      ask(`${verb} ${name}?`, verb, () => send(verb.toLowerCase()).then(refresh), { detail: then });
    const asked = (/** @type {string} */ verb, /** @type {string} */ then) => async () =>
      confirm(verb, (await inUse(id)) ? `${IN_USE} ${then}` : then);
    const unload = async () => ((await inUse(id)) ? confirm("Unload", IN_USE) : act("unload")());
    const is = (/** @type {string[]} */ ...states) => states.includes(state);
    const working = is("downloading", "loading");
    const facts = [model.urls?.join(", ") ?? model.size, model.purposes.join(", "), model.licence];
    const bestFor = model.bestFor.length > 0 && `Best here for ${model.bestFor.join(" and ")}`;
    const tag = STATES[state] ?? (is("available") && !model.best && bestFor);
    const error = model.failure || model.error || (is("failed") && detail);
    const verdict = is("downloaded", "loaded") && detail;
    /** @type {import("../kit/menu.js").MenuItems} */
    const rare = [
      is("downloaded", "attached") && { label: model.urls ? "Connect" : "Load", icon: "play", act: act("load") },
      is("loading", "loaded") && { label: "Unload", icon: "stop", act: unload },
      model.hasLog && { label: "Log", icon: "list", act: () => showLog(id, name) },
      model.served &&
        is("available", "failed", "unavailable") && { label: "Attach a server", icon: "globe", act: () => attach(id) },
      model.urls
        ? {
            label: "Detach",
            icon: "close",
            danger: true,
            act: asked("Detach", "The studio forgets the server's address and key."),
          }
        : (is("downloaded", "loaded") || (model.partial && !working)) && {
            label: model.partial ? "Remove the partial download" : "Remove",
            icon: "trash",
            danger: true,
            act: asked("Remove", "Its files are deleted. Your voices and takes stay."),
          },
    ];
    return {
      title: name,
      about: model.summary,
      working,
      actions: [
        model.experimental && h("span.studio-tag", { title: model.checked }, "Experimental"),
        tag && h(STATES[state] ? "span.studio-tag.good" : "span.studio-tag", {}, tag),
        is("available", "failed") && control(`Download ${model.size}`, act("download"), model.best ? "primary" : ""),
        is("downloading") && control("Cancel", act("cancel")),
        rare.some(Boolean) && moreMenu(`More for ${name}`, rare),
      ],
      below: [
        working && h("p.studio-muted.system-progress"),
        h("p.studio-muted", {}, `${facts.join(" · ")} · `, h("code", {}, id)),
        model.before && quiet(model.before, "info"),
        is("unavailable") && quiet(detail, "warning"),
        verdict && quiet(verdict, "warning"),
        error && note(noteBox(), error),
        (verdict || (model.error && !model.urls)) && h("p", {}, control("Try again", act("retry"))),
      ],
    };
  }

  /** @param {{ models: any[], workers: any[], best: string | null, languages: any[], indexed: string[] }} state */
  function show({ models, workers, best: next, languages, indexed }) {
    running = workers;
    if (!language.input.length) offer(language.input, [["Choose one", ""], ...languages]);
    for (const id of indexed) places.set(id, "language");
    for (const { id, state, bestFor } of models) {
      const offered = state === "unavailable" ? "other" : bestFor.length ? "recommended" : "more";
      const place = id === next ? "best" : state.endsWith("available") ? offered : "here";
      if (!places.has(id)) places.set(id, place);
    }
    for (const [place, { element, rows }] of Object.entries(groups)) {
      const members = models.filter(({ id }) => places.get(id) === place);
      // Progress is updated separately from the row, so that its buttons are not redrawn under the pointer.
      rows.show(
        members.map((model) => ({
          ...model,
          detail: model.state.endsWith("loading") ? "" : model.detail,
          job: model.job && { fraction: model.job.fraction },
          best: place === "best",
          failure: failures.get(model.id),
        })),
      );
      for (const { id, detail, job } of members) {
        const progress = row(id)?.querySelector(".system-progress");
        if (progress) progress.textContent = progressText({ message: detail || "Loading", left: job?.left });
      }
      element.hidden = !members.length && place !== "language";
    }
  }

  /**
   * @param {string} id
   * @returns {HTMLElement | null}
   */
  function row(id) {
    return document.querySelector(`#system .system-models li[data-id="${CSS.escape(id)}"]`);
  }

  /** @param {string} id */
  function reveal(id) {
    const found = row(id);
    found?.closest("details")?.setAttribute("open", "");
    found?.scrollIntoView({ block: "center" });
    found?.setAttribute("aria-current", "true");
    found?.querySelector("button")?.focus();
  }

  best.classList.add("system-models");
  return {
    best,
    element: h("div.studio-stack.system-models", {}, ...rest),
    show,
    reveal,
    language: () => language.input.value,
    regroup: () => places.clear(),
  };
}

/**
 * A note without the alert role, so that screen readers do not announce it.
 * @param {string} message
 * @param {"info" | "warning"} kind
 */
function quiet(message, kind) {
  return note(h("p"), message, kind);
}

/**
 * @param {string} model
 * @param {string} name
 */
function showLog(model, name) {
  const [text, problem] = [h("span"), noteBox()];
  const close = button("Close", () => element.close());
  const log = h("pre.system-log", { tabIndex: 0 }, text);
  const element = dialog(`Log of ${name}`, log, problem, h("div.studio-row.end", {}, close));
  const refresh = poller({
    ask: () => call("system/log", { model }).catch((error) => error),
    busy: () => element.open,
    everyMs: LOG_MS,
    show(tail) {
      note(problem, tail instanceof Error && tail);
      if (!(tail instanceof Error) && text.textContent !== tail) text.textContent = tail;
    },
  });
  refresh();
}
