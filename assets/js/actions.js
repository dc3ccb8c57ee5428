// Buttons inside HTML that the server renders: each click goes back with the button's data.

export function mount({ element, trigger }) {
  element.addEventListener("click", (event) => {
    const button = event.target.closest("[data-action]");
    if (!button || (button.dataset.confirm && !confirm(button.dataset.confirm))) return;
    trigger("click", { ...button.dataset });
  });
}
