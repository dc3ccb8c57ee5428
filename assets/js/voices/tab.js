// The Voices tab: the ways to make a voice, the user's own, and the stock voices.

import { button, find, h } from "../kit/dom.js";
import { dropZone } from "../kit/drop.js";
import { fill, recall, remember } from "../kit/memory.js";
import { call, upload } from "../kit/server.js";
import { goTo, onShow } from "../kit/tabs.js";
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
  const [offerBlend, offerDesign] = [mountBlend(onAdded), mountDesign(onAdded)];
  const cloneSpeaker = mountClone(onAdded);
  mountImport(onAdded);
  const showZeroShot = async () => zeroShot.show(await call("voices/zero_shot_model"));
  const zeroShot = downloads(showZeroShot, "voices/download");
  find("#voices-zero-shot").append(zeroShot.element);
  const stock = voiceBrowser(({ id }) => goTo("speak", { voice: id }));
  find("#voices-stock").append(stock.element);

  const ways = Object.entries(WAYS).map(([way, label]) => button(label, () => open(way), { dataset: { way } }));
  function open(/** @type {string} */ wanted) {
    remember(KEY, wanted);
    for (const one of ways) {
      one.ariaPressed = String(one.dataset.way === wanted);
      find(`#voices-${one.dataset.way}`).hidden = one.dataset.way !== wanted;
    }
  }
  find("#voices-ways").append(h("div", { role: "group", ariaLabel: "Ways to make a voice" }, ...ways));
  open(recall(KEY, "clone"));

  onShow("voices", async (given) => {
    if (given?.clone) {
      open("clone");
      find("#voices-clip input").focus();
    }
    const [all, { blendable, designer }] = await Promise.all([call("studio/voices"), call("voices/ways"), showOwn()]);
    const voices = /** @type {import("../kit/voice-picker.js").Voice[]} */ (all).filter(({ own }) => !own);
    stock.show({ voices });
    offerBlend(voices.filter(({ id }) => blendable.includes(id)));
    offerDesign(designer);
    if (given?.clone?.upload) await cloneSpeaker(given.clone);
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
}
