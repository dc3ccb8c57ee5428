// Editing the open transcript's sound: its cuts, the Clean up panel, the export and the original file.

import { sidePanel } from "../document/frame.js";
import { counted } from "../document/words.js";
import { ask } from "../kit/ask.js";
import { button, clock, h } from "../kit/dom.js";
import { note, noteBox } from "../kit/notice.js";
import { call, Offline } from "../kit/server.js";
import { exportItems } from "../listening/exports.js";
import { plainText } from "../transcribe/lines.js";
import { CLEAN_UPS, openCleanUp } from "./clean-up.js";
import { cutting } from "./cutting.js";
import { soundExport } from "./export.js";
import { skipping } from "./skipping.js";
import { Struck } from "./struck.js";

const HOW = "Select words and press Cut to take them out of the sound.";

/**
 * @param {object} given
 * @param {import("../document/text.js").DocumentText} given.text
 * @param {import("../kit/player.js").Player} given.player
 * @param {(name: string, values: Record<string, unknown>) => Promise<unknown>} given.edit
 * @param {() => Promise<unknown>} given.save stores what has been typed
 * @param {(message: string) => unknown} given.say
 * @param {HTMLElement} given.problem
 */
export function soundEditing({ text, player, edit, save, say, problem }) {
  /** @type {any} */
  let opened = null;
  /** @type {any} Null until it is known, and for a transcript whose sound cannot be edited. */
  let state = null;
  let [turn, withCuts] = [0, true];
  const [struck, skip, exporter] = [new Struck(), skipping(player), soundExport()];
  const cuts = cutting({ text, struck, possible: () => Boolean(state) && !state.translated, edit, say, problem });
  text.marks.cut = (line, number) => struck.spans(line, number);

  const [length, original, unavailable] = [h("p.studio-muted"), h("span"), noteBox()];
  const rows = Object.entries(CLEAN_UPS).map(([kind, { title, applied }]) => {
    const status = h("span.studio-muted");
    const onclick = (/** @type {MouseEvent} */ { detail }) => detail < 2 && openCleanUp(kind, opened.id, state, edit);
    const row = h("button.doc-row", { type: "button", onclick }, h("span", {}, title), status);
    return { kind, applied, row, status };
  });
  const remove = button("Delete the original file", deleteOriginal, { icon: "trash", iconOnly: true, kind: "quiet" });
  const disk = h("div.editing-original.studio-muted", {}, original, remove);
  const list = h("div.doc-rows.editing-rows", {}, ...rows.map(({ row }) => row));
  const panel = sidePanel("Clean up", unavailable, list, length, exporter.latest, disk);
  // Another window may have made cuts meanwhile.
  addEventListener("focus", () => panel.checkVisibility() && refresh());

  async function refresh() {
    const [mine, transcript] = [++turn, opened?.id];
    if (!opened?.recorded) return;
    const found = await call("editing/state", { transcript }).catch((error) => error);
    if (mine !== turn || found instanceof Offline) return;
    const refused = "message" in found;
    note(unavailable, refused && found, "info");
    draw(refused ? null : found);
    if (!refused) await exporter.show(transcript);
  }

  function draw(/** @type {any} */ found) {
    state = found;
    struck.set(state?.lines ?? {});
    skip(state?.skipped ?? []);
    text.lines.forEach((/** @type {any} */ line, number) => {
      // A line that holds only a hidden filler has no text to strike through.
      if (line.hesitates) line.hint = struck.spans(line, number).length ? "Filler removed" : "Only a filler";
    });
    text.redraw();
    // The selection's buttons depend on what is cut.
    text.dispatchEvent(new Event("select"));
    list.hidden = length.hidden = !state;
    disk.hidden = !state?.original_bytes;
    if (!state) return;
    for (const { kind, applied, row, status } of rows) {
      status.textContent = applied(state) || "";
      row.hidden = kind === "fillers" && state.translated;
    }
    const edited = `${clock(state.seconds)} long, from ${clock(opened.seconds)}.`;
    const lead = state.n_cuts ? `${counted(state.n_cuts, "cut")}. Now` : "Now";
    length.textContent = state.skipped.length ? `${lead} ${edited}` : state.translated ? "" : HOW;
    original.textContent = `The original file takes ${size(state.original_bytes)}.`;
  }

  async function deleteOriginal() {
    const dubs = state.has_picture
      ? await call("transcribe/voice_overs", { transcript: opened.id }).catch(() => [])
      : [];
    const detail = [
      `This frees ${size(state.original_bytes)}, and cannot be undone. The text and the cuts stay, but exports will`,
      `come from the 16 kHz mono copy that the player uses${state.has_picture ? ", without the video" : ""}.`,
      dubs.length ? `These voice-overs will lose their video: ${dubs.map((name) => `“${name}”`).join(", ")}.` : "",
    ].join(" ");
    await ask("Delete the library’s copy of the original file?", "Delete", () => edit("delete_original", {}), {
      detail,
    });
  }

  return {
    ...cuts,
    panel,
    messages: exporter.messages,
    /** @param {any} transcript as `transcribe/opened` gives it, or null */
    show(transcript) {
      if (transcript?.id !== opened?.id) {
        withCuts = true;
        note(unavailable, "");
        draw(null);
      }
      opened = transcript;
      panel.hidden = !opened?.recorded;
      cuts.hint.replaceChildren();
      refresh();
    },
    /** @returns {import("../kit/menu.js").MenuItems} those of the Export menu */
    exportItems() {
      const lines = /** @type {import("../transcribe/lines.js").Line[]} */ (text.lines);
      const hasCuts = state?.skipped.length > 0;
      const edited = hasCuts && withCuts;
      const kept = () => lines.map((line, number) => ({ ...line, text: struck.kept(line, number) }));
      const toggle = () => {
        withCuts = !withCuts;
        say(withCuts ? "Text exports match the edited sound." : "Text exports match the original recording.");
      };
      const label = state?.has_picture ? "Video or audio…" : "Audio…";
      return [
        state && { label, icon: "waveform", act: () => save().then(() => exporter.ask(state)) },
        state && "-",
        ...exportItems(opened.id, () => plainText(edited ? kept() : lines), save, edited),
        hasCuts && "-",
        hasCuts && { label: "Apply the cuts to the text", checked: withCuts, act: toggle },
      ];
    },
  };
}

/** @param {number} bytes */
function size(bytes) {
  return bytes < 1e9
    ? `${Math.max(0.1, bytes / 1e6).toFixed(bytes < 1e7 ? 1 : 0)} MB`
    : `${(bytes / 1e9).toFixed(1)} GB`;
}
