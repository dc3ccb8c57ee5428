// Lists of voices that the server renders: previews play here, and other clicks go back to it.

import { mount as mountActions } from "./actions.js";

const sound = new Audio();
let current;

sound.onended = stop;
// One sound at a time, whichever player on the tab starts it.
document.addEventListener("play", (event) => silence(event.target), true);

export function mount(context) {
  context.element.addEventListener("click", (event) => {
    const { ask, answer } = event.target.dataset;
    if (ask) {
      const given = prompt(ask, answer);
      if (given !== null) context.trigger("click", { ...event.target.dataset, answer: given });
      event.stopImmediatePropagation();
    } else if (event.target.dataset.play) {
      toggle(event.target);
    }
  });
  context.element.addEventListener("error", (event) => explain(event.target), true);
  mountActions(context);
}

async function toggle(button) {
  const again = button === current;
  silence();
  if (again) return;
  current = button;
  button.ariaPressed = button.ariaBusy = "true";
  try {
    const audio = await fetched(button.dataset.play);
    if (current !== button) return;
    URL.revokeObjectURL(sound.src);
    sound.src = URL.createObjectURL(audio);
    await sound.play();
    button.ariaBusy = "false";
  } catch (error) {
    if (current !== button) return;
    stop();
    complain(button, error);
  }
}

async function fetched(url) {
  const response = await fetch(url).catch(() => {
    throw new Error("The studio is not answering. Is it still running?");
  });
  if (!response.ok) throw new Error((await response.json()).error.message);
  return response.blob();
}

// A player only says that it failed, so ask the studio why.
function explain(player) {
  fetched(player.src).catch((error) => complain(player, error));
}

function complain(source, error) {
  const note = document.createElement("p");
  Object.assign(note, { className: "studio-note error voices-fault", role: "alert" });
  note.textContent = error.message;
  source.closest("article").after(note);
}

function silence(except) {
  stop();
  for (const note of document.querySelectorAll(".voices-fault")) note.remove();
  for (const player of document.querySelector("#tab-voices")?.querySelectorAll("audio") ?? []) {
    if (player !== except) player.pause();
  }
}

function stop() {
  sound.pause();
  if (current) current.ariaPressed = current.ariaBusy = "false";
  current = null;
}
