// The light switch. Until it is used, the page follows the system.

const KEY = "speech-studio-theme";

export function mount({ element }) {
  const chosen = localStorage.getItem(KEY);
  if (chosen) document.body.classList.toggle("dark", chosen === "dark");
  element.querySelector("button").addEventListener("click", () => {
    localStorage.setItem(KEY, document.body.classList.toggle("dark") ? "dark" : "light");
  });
}
