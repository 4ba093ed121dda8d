// Every page works without this. It adds j and k to move through a list, / to search, and Escape to close a form.
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    const form = document.querySelector("details.act[open]");
    form?.removeAttribute("open");
    form?.querySelector("summary").focus();
  }
  if (event.target.closest("input, select, textarea") || event.ctrlKey || event.metaKey || event.altKey) return;
  const step = { j: 1, k: -1 }[event.key];
  if (step) {
    const links = [...document.querySelectorAll("a.item")];
    const here = links.findIndex((link) => link.closest("li, tr").contains(document.activeElement));
    links[Math.max(0, here + step)]?.focus();
  } else if (event.key === "/") {
    event.preventDefault();
    document.getElementById("trace")?.focus();
  }
});
