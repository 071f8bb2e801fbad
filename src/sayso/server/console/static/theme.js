// Not a module: it has to run before the first paint, or a chosen theme would flash.
{
  const THEMES = ["system", "light", "dark"];
  const root = document.documentElement;
  try {
    root.dataset.theme = THEMES.find((theme) => theme === localStorage.getItem("theme")) ?? "system";
  } catch {
    root.dataset.theme = "system"; // The browser forbids storage.
  }

  addEventListener("DOMContentLoaded", () => {
    const button = document.getElementById("theme");
    const following = () => THEMES[(THEMES.indexOf(root.dataset.theme) + 1) % THEMES.length];
    const label = () => {
      button.title = `Theme: ${root.dataset.theme}. Switch to ${following()}`;
      button.setAttribute("aria-label", button.title);
    };
    label();
    button.addEventListener("click", () => {
      root.dataset.theme = following();
      label();
      localStorage.setItem("theme", root.dataset.theme);
    });
  });
}
