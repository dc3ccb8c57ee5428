// The Home tab: the main jobs as starting points, and the newest work.

import { routeFiles } from "./dropped.js";
import { button, find, h } from "./kit/dom.js";
import { list } from "./kit/list.js";
import { call } from "./kit/server.js";
import { goTo, onShow } from "./kit/tabs.js";
import { tile } from "./kit/tiles.js";
import { about, leadOf, openItem, shortTitle } from "./takes.js";

const RECENT = 4;

export function mount() {
  const picker = h("input", { type: "file", hidden: true });
  const pick = (/** @type {(files: File[]) => unknown} */ take, multiple = false) => {
    picker.onchange = () => picker.files.length && take([...picker.files]);
    Object.assign(picker, { multiple, value: "" }).click();
  };
  const tiles = [
    tile({ label: "Speak a text", about: "Type it, choose a voice and hear it at once.", icon: "speaker" }, () =>
      goTo("speak", {}),
    ),
    tile({ label: "Make an audiobook", about: "From an EPUB, a PDF, a Word file or a script.", icon: "book" }, () =>
      goTo("script", { project: "new" }),
    ),
    tile({ label: "Clone a voice", about: "Eight seconds of someone talking is enough.", icon: "people" }, () =>
      goTo("voices", { clone: true }),
    ),
    tile({ label: "Transcribe a recording", about: "Get text and subtitles, or edit it.", icon: "document" }, () =>
      goTo("transcribe"),
    ),
    tile({ label: "Dub a video", about: "Give it new voices, in its language or another.", icon: "video" }, () =>
      pick((files) => goTo("transcribe", { files, dub: true })),
    ),
    tile({ label: "Caption live speech", about: "Read a talk or a call as it happens.", icon: "captions" }, () =>
      goTo("live"),
    ),
  ];
  const rows = list("Recent work", (/** @type {import("./takes.js").Item} */ item) => ({
    title: shortTitle(item),
    about: about(item),
    lead: leadOf(item),
    open: () => openItem(item),
  }));
  const recent = h("section", { hidden: true }, h("h2.studio-heading", {}, "Pick up where you left off"), rows.element);
  find("#home").append(
    h(
      "div.home-welcome",
      {},
      h("h2.studio-page-title", {}, "What would you like to make?"),
      h("p.studio-muted", {}, "Everything runs on this computer, and your work stays on it."),
    ),
    h("div.home-tiles", {}, ...tiles),
    h(
      "div.home-drop",
      {},
      h("span.studio-muted", {}, "Or drop a recording, a video or a document anywhere on this page."),
      button("Open a file", () => pick(routeFiles, true), { icon: "upload" }),
      picker,
    ),
    recent,
  );
  onShow("home", async () => {
    const found = await call("library/items", { limit: RECENT });
    rows.show(found.rows);
    recent.hidden = !found.rows.length;
  });
}
