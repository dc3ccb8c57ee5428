// The open take: one that is being made, or one from the Library.

import { h } from "../kit/dom.js";
import { isRunning } from "../kit/job.js";
import { recall, remember } from "../kit/memory.js";
import { note, noteBox } from "../kit/notice.js";
import { Player } from "../kit/player.js";
import { poller } from "../kit/poll.js";
import { call } from "../kit/server.js";
import { pcm16FromBase64, Stream } from "../kit/stream.js";
import { about, downloadLinks } from "../takes.js";
import { speechEvents } from "./events.js";
import { readAlong } from "./read-along.js";

const KEY = "speak take";

/** @param {(making: boolean) => void} onMaking */
export function takeCard(onMaking) {
  const player = new Player("the take");
  const [words, status, notices] = [readAlong(player), h("p.studio-muted", { role: "status" }), noteBox()];
  const [bar, links] = [h("progress", { ariaLabel: "Learning the voice", hidden: true }), h("div.studio-row")];
  const element = h(
    "section.studio-card.studio-stack",
    { ariaLabel: "Take", hidden: true },
    player.element,
    words.element,
    bar,
    h("div.studio-row.speak-foot", {}, status, links),
    notices,
  );
  /** @type {AbortController | null} */
  let making = null;
  let shown = "";

  function say(/** @type {string} */ message, id = "") {
    remember(KEY, (shown = id));
    status.textContent = message;
    links.replaceChildren(...(id ? downloadLinks({ kind: "take", id }) : []));
    note(notices, "");
    [element.hidden, bar.hidden] = [!message, true];
  }

  /** Until the first audio arrives, show the progress of the voice's enrolment. */
  function watchLearning(/** @type {string} */ voice, /** @type {() => boolean} */ waiting) {
    const refresh = poller({
      ask: () => call("speak/learning", { voice }).catch(() => null),
      busy: waiting,
      show(job) {
        if (!waiting()) return;
        Object.assign(bar, { hidden: !isRunning(job), value: job?.fraction ?? 0 });
        status.textContent = isRunning(job) ? `${job.message}. It speaks as soon as that is done.` : "Getting ready…";
      },
    });
    refresh();
  }

  /**
   * Call it during a click or a key press, before any `await`: Safari starts audio only then.
   * @param {Promise<Record<string, any>>} wanted the request's body
   */
  async function make(wanted) {
    making?.abort();
    const [mine, stream] = [new AbortController(), new Stream()];
    making = mine;
    onMaking(true);
    say("Getting ready…");
    player.follow(stream);
    try {
      const body = await wanted;
      words.clear(body.speed);
      watchLearning(body.voice, () => making === mine && !stream.length);
      for await (const event of speechEvents(body, mine.signal)) {
        words.add(event.cues);
        if (event.type === "speech.audio.done") {
          say(event.take ? "Saved in the Library." : "Not saved.", event.take ?? "");
          note(notices, event.notice_details, "warning");
        } else {
          if (!stream.length) say("Playing while the rest is made…");
          stream.push(pcm16FromBase64(event.audio));
          player.draw();
        }
      }
    } catch (error) {
      if (making === mine) say(stream.length ? "An unfinished take is not kept." : "");
      throw error;
    } finally {
      if (making === mine) release();
    }
  }

  function release() {
    making?.abort();
    making = null;
    player.finished();
    onMaking(false);
  }

  function stop() {
    if (making) say(player.seconds ? "Stopped. An unfinished take is not kept." : "");
    release();
    player.pause();
  }

  /** Show a stored take, or close the card if it has been deleted. Does nothing while a take is being made. */
  async function open(id = recall(KEY, "")) {
    const before = shown;
    const take = id && !making && (await call("speak/take", { id }));
    if (!id || making || shown !== before || (take && id === shown)) return;
    player.open(take ? { url: take.audio, seconds: take.seconds } : {});
    words.clear();
    if (!take) return say("");
    words.add(take.cues.length ? take.cues : [{ text: take.text, start: 0, end: take.seconds }]);
    say(about(take), id);
  }

  /** Show and play a take that was just made by prosody transfer. */
  async function present(/** @type {string} */ id, /** @type {import("../kit/notice.js").Notice[]} */ told) {
    await open(id);
    if (shown !== id) return;
    note(notices, told, "warning");
    element.scrollIntoView({ block: "nearest" });
    if (element.offsetParent) player.play(0);
  }

  return { element, make, stop, open, present };
}
