// Finding a project's dialogue: the offer, the job and its outcome.

import { counted } from "../document/words.js";
import { ask } from "../kit/ask.js";
import { button, h } from "../kit/dom.js";
import { failureOf, isRunning, jobBar } from "../kit/job.js";
import { guarded, note, noteBox } from "../kit/notice.js";
import { call } from "../kit/server.js";

const OFFER = "This text has dialogue. Each character can have a voice of their own.";

/** @param {import("../script/project.js").Project} project */
export function dialogueFinder(project) {
  const [outcome, warnings, whose] = [noteBox(), noteBox(), { project: project.id }];
  let [options, running] = [{ offer: false, undo: false, chat: false }, false];
  outcome.classList.add("novel-note");

  const bar = jobBar("novel/job", async (job, ended) => {
    running = isRunning(job);
    if (running) return note(outcome, "");
    if (!ended || !project.element.isConnected) return;
    await project.refresh();
    await update();
    if (job?.state === "cancelled") return project.say("Stopped.");
    if (job?.state !== "done") return note(warnings, failureOf(job));
    note(warnings, job.notices, "warning");
    if (job.result === true) showFound();
    else if (job.result) showReviewed(job.result);
  });

  /**
   * @param {string} message
   * @param {...(HTMLElement | false)} buttons
   */
  function tell(message, ...buttons) {
    const row = h("span.studio-row", {}, ...buttons);
    outcome.replaceChildren(h("span", {}, message), row);
    Object.assign(outcome, { className: "studio-note info novel-note", hidden: false });
  }

  function hide() {
    for (const box of [outcome, warnings]) note(box, "");
  }

  const closer = (/** @type {string} */ label, act = hide) =>
    button(label, act, { icon: "close", iconOnly: true, kind: "quiet" });
  const unsure = () => project.lines.filter(({ asks }) => asks).length;
  const check = () =>
    unsure() > 0 &&
    button("Check them", () => {
      hide();
      project.speakers.next();
    });

  function showFound() {
    const found = `Found ${counted(project.state.cast.length - 1, "character")}.`;
    const rest = unsure() ? ` The speaker is unsure in ${counted(unsure(), "place")}.` : "";
    const chat = canReview() && button("Ask the chat server", review);
    tell(
      found + rest,
      check(),
      chat,
      button("Undo", undo, { ariaLabel: "Undo finding the dialogue" }),
      closer("Close"),
    );
  }

  /** @param {{ confirmed: number, changed: number }} counts */
  function showReviewed({ confirmed, changed }) {
    const marked = changed ? " Those that it changed are still marked as unsure." : "";
    const message = `The chat server confirmed ${counted(confirmed, "speaker")} and changed ${changed}.${marked}`;
    tell(message, check(), closer("Close"));
  }

  const start = (/** @type {string} */ action) =>
    guarded(project.problem, async () => {
      await project.settle();
      hide();
      await call(`novel/${action}`, whose);
      await bar.watch(whose, true);
    });
  const [find, review] = [start("find"), start("review")];

  function undo() {
    const detail = "The text goes back to its earlier speakers and audio. Corrections to speakers since then are lost.";
    async function act() {
      await project.settle();
      await call("novel/undo", whose);
      hide();
      await project.refresh();
      await update();
    }
    return ask("Undo finding the dialogue?", "Undo", act, { detail });
  }

  // "Dialogue" is the speaker of all that could not be attributed.
  const canReview = () => options.chat && project.lines.some((line) => line.unsure || line.speaker === "Dialogue");

  async function update() {
    // The project itself reports a lost connection, or that it is gone.
    options = await call("novel/options", whose).catch(() => options);
    if (!options.offer || running || project.recall("no dialogue")) {
      if (outcome.querySelector("[data-icon=people]")) note(outcome, "");
      return;
    }
    const decline = () => {
      project.remember("no dialogue", true);
      hide();
    };
    tell(OFFER, button("Find the dialogue", find, { icon: "people" }), closer("Not now", decline));
  }

  return {
    messages: [bar.element, outcome, warnings],
    /** Catch up with what another window, or this one before a reload, has started. */
    async open() {
      await bar.watch(whose);
      await update();
    },
    /** @returns {import("../kit/menu.js").MenuItems} */
    items: () => [
      !project.state.timed && { label: "Find the dialogue", icon: "people", disabled: running, act: find },
      canReview() && { label: "Ask the chat server who speaks", icon: "chat", disabled: running, act: review },
      options.undo && { label: "Undo finding the dialogue", icon: "undo", disabled: running, act: undo },
    ],
  };
}
