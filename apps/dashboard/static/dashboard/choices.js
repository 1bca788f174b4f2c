// Keeps the choices inside [data-keep] through a refresh, paging and searching, until their form has been accepted.
// They stay in this tab alone. The attribute's value tells apart different lists that have the same address.
{
  const area = document.querySelector("[data-keep]");
  const key = `choices ${location.pathname} ${area?.dataset.keep}`;
  const sentKey = `${key} sent`;
  // Holds a hidden input for each tick that is not among the rows on show, so that the form still posts it.
  const elsewhere = area?.querySelector("[data-elsewhere]");

  const controls = () => [...area.querySelectorAll("select[name], input[name]:not([type=hidden], [type=search])")];
  const isBox = (control) => ["checkbox", "radio"].includes(control.type);

  const save = () => {
    const chosen = controls().filter((control) => !isBox(control) || control.checked);
    const pairs = [...chosen, ...(elsewhere?.querySelectorAll("input") ?? [])].map(({ name, value }) => [name, value]);
    sessionStorage.setItem(key, new URLSearchParams(pairs));
    sessionStorage.removeItem(sentKey);
  };

  const carry = (pairs) => {
    const inputs = pairs.map(([name, value]) => Object.assign(document.createElement("input"), { type: "hidden", name, value }));
    elsewhere.querySelector("output").replaceChildren(String(pairs.length), ...inputs);
    elsewhere.hidden = !pairs.length;
  };

  const restore = () => {
    if (sessionStorage.getItem(key) === null) return;
    const kept = new URLSearchParams(sessionStorage.getItem(key));
    const shown = controls();
    let changed;
    for (const control of shown) {
      const values = kept.getAll(control.name);
      const [property, value] = isBox(control) ? ["checked", values.includes(control.value)] : ["value", values[0] ?? control.value];
      if (control[property] === value) continue;
      control[property] = value;
      control.closest("details")?.setAttribute("open", "");
      changed = control;
    }
    if (elsewhere) {
      const lists = elsewhere.dataset.elsewhere.split(" ");
      carry([...kept].filter(([name, value]) => lists.includes(name) && !shown.some((one) => one.name === name && one.value === value)));
    }
    // Whatever follows the choices, such as a preview, has to catch up.
    changed?.dispatchEvent(new Event("change", { bubbles: true }));
  };

  if (area) {
    const wasAccepted = sessionStorage.getItem(sentKey) && !area.querySelector("[data-refused]");
    if (wasAccepted) sessionStorage.removeItem(key);
    sessionStorage.removeItem(sentKey);

    area.addEventListener("input", save);
    area.addEventListener("submit", () => sessionStorage.setItem(sentKey, "yes"));
    elsewhere?.querySelector("button").addEventListener("click", () => {
      carry([]);
      save();
    });
    // Fires once htmx has set the page up, and again after each part that it replaces.
    document.addEventListener("htmx:load", restore);
  }
}
