// The Voices tab: the ways to make a voice, the user's own, and the stock voices.

import { find, fold } from "../kit/dom.js";
import { dropZone } from "../kit/drop.js";
import { kindOf } from "../kit/file-kinds.js";
import { fill, recall, remember } from "../kit/memory.js";
import { call, upload } from "../kit/server.js";
import { goTo, onShow } from "../kit/tabs.js";
import { segments } from "../kit/tiles.js";
import { voiceBrowser } from "../kit/voice-picker.js";
import { downloads } from "../listening/downloads.js";
import { mountBlend } from "./blend.js";
import { mountClone } from "./clone.js";
import { mountDesign } from "./design.js";
import { keptField } from "./parts.js";
import { mountShelf } from "./shelf.js";

const KEY = "voices way";
const WAYS = { clone: "Clone", blend: "Blend", design: "Design", import: "Import" };

export function mount() {
  const showOwn = mountShelf();
  const onAdded = async () => {
    await showOwn();
    find("#voices-own button")?.focus();
  };
  const [offerBlend, clone, importFiles] = [mountBlend(onAdded), mountClone(onAdded), mountImport(onAdded)];
  mountDesign(onAdded);
  const zeroShot = downloads(showZeroShot, "voices/download");
  const closer = Object.assign(fold("Get a closer likeness, with a larger model", zeroShot.element), { hidden: true });
  async function showZeroShot() {
    const offers = await call("voices/zero_shot_model");
    zeroShot.show(offers);
    closer.hidden = !offers.length;
  }
  find("#voices-zero-shot").append(closer);
  const stock = voiceBrowser(({ id }) => goTo("speak", { voice: id }));
  find("#voices-stock").append(stock.element);

  const ways = segments("Ways to make a voice", WAYS, (wanted) => {
    remember(KEY, wanted);
    for (const way of Object.keys(WAYS)) find(`#voices-${way}`).hidden = way !== wanted;
  });
  find("#voices-ways").append(ways.element);
  ways.buttons.design.hidden = true;
  ways.choose(recall(KEY, "clone"));

  onShow("voices", async (given) => {
    if (given?.files) {
      const exported = kindOf(given.files[0]) === "voice";
      ways.choose(exported ? "import" : "clone");
      (exported ? importFiles : clone.addFiles)(given.files);
    }
    if (given?.clone) {
      ways.choose("clone");
      find("#voices-clip input").focus();
    }
    const [all, { blendable, designs }] = await Promise.all([call("studio/voices"), call("voices/ways"), showOwn()]);
    const voices = /** @type {import("../kit/voice-picker.js").Voice[]} */ (all).filter(({ own }) => !own);
    stock.show({ voices });
    offerBlend(voices.filter(({ id }) => blendable.includes(id)));
    ways.buttons.design.hidden = !designs;
    if (!designs && recall(KEY) === "design") ways.choose("clone");
    if (given?.clone?.upload) await clone.fromSpeaker(given.clone);
    await showZeroShot();
  });
}

/** @param {() => unknown} onAdded */
function mountImport(onAdded) {
  const name = keptField("import-name");
  const wanted = { label: "Drop an exported voice here, or choose one", hint: "A file whose name ends in .voice" };
  const zone = dropZone(wanted, async ([file]) => {
    const sent = await upload(file);
    await call("voices/bring", { upload: sent.upload, called: sent.name, name: name.value.trim() });
    fill(name, "");
    await onAdded();
  });
  find("#voices-import-file").append(zone);
  return zone.accept;
}
