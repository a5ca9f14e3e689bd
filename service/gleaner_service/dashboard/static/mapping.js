// The table of a cross-language round's mapping. A row that is edited becomes one entry of `phone_map`.

document.addEventListener("input", ({ target }) => {
  const row = target.closest(".mapping tr");
  if (!row) return;
  const [entry, ipa, ...sources] = row.querySelectorAll("input");
  const choices = sources
    .filter((own) => "chosen" in own.dataset || own.value !== own.defaultValue)
    .map((own) => `${own.dataset.source}=${own.value.trim().split(/[\s+]+/).join("+")}`);
  entry.value = [ipa.value.trim() || "-", ...choices].join(" ");
});
