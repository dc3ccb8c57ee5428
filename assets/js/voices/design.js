// Designing a voice from a description.

import { offerUndo } from "../kit/ask.js";
import { find } from "../kit/dom.js";
import { fill, recall, remember } from "../kit/memory.js";
import { note, noteBox } from "../kit/notice.js";
import { Player } from "../kit/player.js";
import { call } from "../kit/server.js";
import { keptField, soundOf, submitter } from "./parts.js";

const KEY = "voices design";

/** @param {() => unknown} onAdded */
export function mountDesign(onAdded) {
  const [description, name] = [keptField("description"), keptField("design-name")];
  const [player, wayBack] = [new Player("the design"), noteBox()];
  /** @type {any} */
  let draft;

  function show(/** @type {any} */ next) {
    if (!remember(KEY, (draft = next))) remember(KEY, null);
    player.element.hidden = find("#voices-design-details").hidden = !next;
    player.open(next ? soundOf(next) : {});
    note(wayBack, "");
  }

  const hear = submitter("Hear it", async () => {
    const asked = { description: description.value };
    const made = await call("voices/design", asked);
    const old = draft;
    show({ ...asked, ...made });
    player.play();
    if (!old) return;
    offerUndo(wayBack, "The design before this one was replaced.", () => {
      show(old);
      fill(description, old.description);
    });
  });
  const save = submitter(
    "Keep this voice",
    async () => {
      await call("voices/keep_design", { draft, name: name.value, description: draft.description });
      show(null);
      fill(name, "");
      await onAdded();
    },
    name,
  );
  find("#voices-design-trial").append(hear.element, hear.problem, player.element, wayBack);
  find("#voices-design-end").append(save.element, save.problem);
  show(recall(KEY));
}
