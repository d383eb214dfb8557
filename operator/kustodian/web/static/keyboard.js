// Keyboard shortcuts: `/` focuses the search, and `j` and `k` focus the next and the previous item.

function focusItem(offset) {
  const items = [...document.querySelectorAll("[data-item]")].filter((item) => item.checkVisibility());
  const index = items.indexOf(document.activeElement);
  items[index < 0 ? 0 : index + offset]?.focus();
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const search = document.querySelector("input[type=search]");
  if (event.target.matches("input, select")) {
    if (event.target !== search || !["Enter", "ArrowDown"].includes(event.key)) return;
    focusItem(1);
  } else if (event.key === "/" && search) {
    search.focus();
    search.select();
  } else if (event.key === "j" || event.key === "k") {
    focusItem(event.key === "j" ? 1 : -1);
  } else {
    return;
  }
  event.preventDefault();
});
