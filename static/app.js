// Small comforts. Every page works without them.

// Browsers offer the clipboard only on https and on loopback.
function offerCopying() {
  for (const button of document.querySelectorAll("button[data-copy]")) {
    if (button instanceof HTMLElement && navigator.clipboard) button.hidden = false;
  }
}
offerCopying();
document.addEventListener("htmx:after:swap", offerCopying);

document.addEventListener("click", async ({ target }) => {
  if (!(target instanceof HTMLElement && target.matches("button[data-copy]"))) return;
  const field = target.previousElementSibling;
  if (!(field instanceof HTMLInputElement)) return;
  await navigator.clipboard.writeText(field.value);
  target.textContent = "Copied";
});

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

// Without a clipboard, or if copying fails, the link simply shows its text.
document.addEventListener("click", async (event) => {
  const link = event.target;
  if (!(link instanceof HTMLAnchorElement && link.matches("[data-copy-text]") && navigator.clipboard)) return;
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const text = fetch(link.href).then(async (response) => {
    if (!response.ok) throw new Error(response.statusText);
    return new Blob([await response.text()], { type: "text/plain" });
  });
  try {
    // Safari allows a write only during the click, so it is handed the promise.
    await navigator.clipboard.write([new ClipboardItem({ "text/plain": text })]);
  } catch {
    location.assign(link.href);
    return;
  }
  link.dataset.copyText ||= link.textContent;
  link.textContent = "Copied";
  setTimeout(() => {
    link.textContent = link.dataset.copyText ?? "";
  }, 2000);
});
