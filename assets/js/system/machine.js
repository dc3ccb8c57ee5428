// The computer's problems, the running workers and the hardware plan.

import { ask } from "../kit/ask.js";
import { button, fold, h, prose } from "../kit/dom.js";
import { list } from "../kit/list.js";
import { guarded, noteBox } from "../kit/notice.js";
import { call } from "../kit/server.js";

/** @type {Record<string, string>} */
const PRIORITIES = { live: "for the microphone", background: "in the background" };

/** @param {() => Promise<void>} refresh */
export function machinePanel(refresh) {
  let drawn = "";
  const [problems, details, problem] = [h("div"), h("div.studio-stack"), noteBox()];
  const workers = list("Running now", (/** @type {any} */ { model, priority, name, state }) => {
    const title = [name, PRIORITIES[priority]].filter(Boolean).join(", ");
    const unload = () => call("system/unload_worker", { model, priority }).then(refresh);
    const detail = "It is in use, and that work will stop.";
    const onclick = state === "busy" ? () => ask(`Unload ${title}?`, "Unload", unload, { detail }) : unload;
    return {
      title,
      about: state,
      actions: [button("Unload", guarded(problem, onclick), { ariaLabel: `Unload ${title}` })],
      below: [h("p.studio-muted")],
    };
  });

  /** @param {any} state */
  function show(state) {
    /** @type {any[]} */
    const running = state.workers;
    workers.show(
      running.map((worker) => ({ ...worker, memory: "" })),
      "No model is loaded. Each loads when it is first used.",
    );
    workers.element.querySelectorAll("li > p").forEach((facts, index) => {
      const { id, memory, runs } = running[index];
      facts.textContent = [`${memory} of memory`, `process ${id}`, runs].filter(Boolean).join(" · ");
    });
    const { machine, reasons, offers } = state;
    const content = JSON.stringify([machine, reasons, offers, state.problems]);
    if (content === drawn) return;
    drawn = content;
    problems.replaceChildren(
      ...state.problems.map((/** @type {string} */ text) => advice("p.studio-note.warning", text)),
    );
    const rows = reasons.flatMap((/** @type {string[]} */ [subject, text], /** @type {number} */ at) => [
      subject !== reasons[at - 1]?.[0] && h("dt", {}, subject),
      advice("dd", text),
    ]);
    details.replaceChildren(
      h("p", {}, machine),
      ...offers.map((/** @type {string} */ text) => advice("p.studio-note", text)),
      h("dl", {}, ...rows),
    );
  }

  const element = h(
    "div.studio-stack",
    {},
    fold("Running now", workers.element, problem),
    fold("Hardware details", details),
  );
  return { problems, element, show };
}

/**
 * Advice that may name a command, since these repairs cannot be made from the page.
 * @param {string} selector
 * @param {string} text
 */
function advice(selector, text = "") {
  return h(selector, {}, ...prose(text));
}
