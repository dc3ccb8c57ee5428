// The open take: one that is being made, or one from the Library.

import { h } from "../kit/dom.js";
import { isRunning, progressText } from "../kit/job.js";
import { own, recall, remember } from "../kit/memory.js";
import { menu, moreMenu } from "../kit/menu.js";
import { note, noteBox } from "../kit/notice.js";
import { Player } from "../kit/player.js";
import { poller } from "../kit/poll.js";
import { call } from "../kit/server.js";
import { pcm16FromBase64, Stream } from "../kit/stream.js";
import { about, askToRename, exportItems, reuse } from "../takes.js";
import { speechEvents } from "./events.js";
import { readAlong } from "./read-along.js";

const KEY = "speak take";
const MAKING = "speak making";
const INTERRUPTED = "The page was reloaded before the last take was finished, so it was not kept. Speak it again.";

/**
 * @param {() => void} onState is called when it starts or stops making or playing
 * @param {() => unknown} onRenamed
 */
export function takeCard(onState, onRenamed) {
  const player = new Player("the take");
  const [words, status, notices] = [readAlong(player), h("p.studio-muted", { role: "status" }), noteBox()];
  const [bar, links] = [h("progress", { ariaLabel: "Learning the voice", hidden: true }), h("div.studio-row")];
  const interrupted = note(noteBox(), own.recall(MAKING) && INTERRUPTED, "warning");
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
  let [shown, name] = ["", ""];
  const light = player.onTime;
  player.onTime = (seconds) => {
    light(seconds);
    onState();
  };
  own.remember(MAKING, false);
  addEventListener("beforeunload", () => own.remember(MAKING, Boolean(making)));

  function actions(/** @type {string} */ id) {
    const rename = async () => {
      const take = await call("speak/take", { id });
      if (!take) throw new Error("That take is no longer in the library.");
      await askToRename(take, async () => {
        name = (await call("speak/take", { id })).name;
        await onRenamed();
      });
    };
    return [
      menu("Export", () => exportItems({ kind: "take", id, name }), { icon: "download", problem: notices }),
      moreMenu(
        "More for this take",
        [
          { label: "Reuse", hint: "Its text and settings", icon: "refresh", act: () => reuse(id) },
          { label: "Rename", icon: "edit", act: rename },
        ],
        { problem: notices },
      ),
    ];
  }

  function say(/** @type {string} */ message, id = "") {
    remember(KEY, (shown = id));
    status.textContent = message;
    links.replaceChildren(...(id ? actions(id) : []));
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
        status.textContent = isRunning(job)
          ? `${progressText(job)}. It speaks as soon as that is done.`
          : "Getting ready…";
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
    name = "";
    note(interrupted, "");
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
    if (take && !making) name = take.name;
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

  return {
    element: h("div.studio-stack", {}, interrupted, element),
    make,
    stop,
    open,
    present,
    making: () => Boolean(making),
    /** Whether the take that was just made is still sounding. */
    playing: () => Boolean(player.stream) && player.playing,
  };
}
