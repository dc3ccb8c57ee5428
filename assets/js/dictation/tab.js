// The Dictation tab: the shortcut for this computer, a box to try it in, and what can be said.

import { button, copied, find, h, prose } from "../kit/dom.js";
import { toast } from "../kit/notice.js";
import { call } from "../kit/server.js";
import { onShow } from "../kit/tabs.js";
import { segments } from "../kit/tiles.js";
import { vocabularyList } from "../listening/vocabulary.js";
import { tryBox } from "./try.js";

const ABOUT = "Press a shortcut, wait for the tone and talk. Each phrase is typed when you pause. Nothing is stored.";
/** @type {Record<string, string>} */
const MODES = {
  continuous: "It listens until you press the shortcut again, or say “stop dictation”.",
  once: "It types one utterance, and stops when you pause.",
};
const COMMANDS = [
  ["scratch that", "Removes the last phrase"],
  ["go to sleep", "Types nothing until “wake up”"],
  ["stop dictation", "Turns the microphone off"],
  ["press enter", "Presses Enter"],
  ["new line, new paragraph", "Line breaks"],
  ["comma, full stop, question mark", "Punctuation"],
];

/** @type {{ system: string, commands: Record<string, string>, steps: string[] } | undefined} */
let shortcut;
let mode = "continuous";
const [command, explained] = [h("pre", { tabIndex: 0 }), h("p.studio-muted")];
const [heading, steps] = [h("h3", {}, "Set up a shortcut"), h("ol")];
const modes = segments("Kind of dictation", { continuous: "Keep listening", once: "One utterance" }, (chosen) => {
  mode = chosen;
  draw();
});

export function mount() {
  const vocabulary = vocabularyList("dictation new terms");
  const card = (/** @type {Node[]} */ ...parts) => h("section.studio-card.studio-stack", {}, ...parts);
  const copyButton = button("Copy the command", copy, { icon: "copy" });
  const said = COMMANDS.flatMap(([words, effect]) => [h("dt", {}, words), h("dd.studio-muted", {}, effect)]);
  find("#dictation").append(
    h("header", {}, h("h2.studio-page-title", {}, "Type by voice in any program"), h("p.studio-muted", {}, ABOUT)),
    h(
      "div.studio-stack",
      {},
      card(h("h3", {}, "Try it here"), ...tryBox()),
      card(heading, h("div.studio-row", {}, modes.element, copyButton), explained, command, steps),
    ),
    h("div.studio-stack", {}, card(h("h3", {}, "What you can say"), h("dl", {}, ...said)), vocabulary.element),
  );
  modes.choose(mode);
  onShow("dictation", async () => {
    [shortcut] = await Promise.all([call("dictation/setup"), vocabulary.refresh()]);
    draw();
  });
}

function draw() {
  explained.textContent = MODES[mode];
  if (!shortcut) return;
  heading.textContent = `Set up a shortcut on ${shortcut.system}`;
  command.textContent = shortcut.commands[mode];
  const last =
    "Keep the studio running, so that the model is ready. If nothing happens, run the command in a terminal.";
  steps.replaceChildren(...[...shortcut.steps, last].map((step) => h("li", {}, ...prose(step))));
}

async function copy() {
  getSelection()?.selectAllChildren(command);
  toast((await copied(command.textContent)) ? "Copied." : "It is selected. Copy it with your keyboard.", "info");
}
