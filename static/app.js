// Small comforts. Every page works without them.

for (const button of document.querySelectorAll("button[data-copy]")) {
  const field = button.previousElementSibling;
  // Browsers offer the clipboard only on https and on loopback.
  if (button instanceof HTMLElement && field instanceof HTMLInputElement && navigator.clipboard) {
    button.hidden = false;
    button.addEventListener("click", async () => {
      await navigator.clipboard.writeText(field.value);
      button.textContent = "Copied";
    });
  }
}

document.addEventListener("change", ({ target }) => {
  if (target instanceof HTMLInputElement && target.matches("[data-select-all]")) {
    for (const box of target.form?.elements ?? []) {
      if (box instanceof HTMLInputElement && box.name === "pull") box.checked = target.checked;
    }
  }
});

// A list must not move under someone who is choosing from it, nor be polled where nobody looks.
document.addEventListener("htmx:before:request", (event) => {
  const { target } = event;
  if (target instanceof Element && target.matches("[hx-trigger^=every]")) {
    if (document.hidden || target.querySelector("input:checked")) event.preventDefault();
  }
});

for (const presets of document.querySelectorAll("select[name=preset]")) {
  if (!(presets instanceof HTMLSelectElement)) continue;
  const address = presets.form?.elements.namedItem("base_url");
  if (!(address instanceof HTMLInputElement)) continue;
  const suggest = () => {
    address.placeholder = presets.selectedOptions[0]?.dataset.url ?? "";
  };
  presets.addEventListener("change", suggest);
  suggest();
}
