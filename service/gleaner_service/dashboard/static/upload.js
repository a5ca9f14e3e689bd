// <file-drop>: sends the files and folders that are dropped on it or chosen in it, and shows how far they are.

import { refusal } from "./api.js";
import { element, notify, percent, showFault } from "./dom.js";
import { refresh } from "./live.js";

let underWay = 0;

/** Each file in or under an entry, as [path, file]. */
async function filesUnder(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((...ends) => entry.file(...ends))]];
  const reader = entry.createReader();
  const children = [];
  for (let some; (some = await new Promise((...ends) => reader.readEntries(...ends))).length; ) children.push(...some);
  return (await Promise.all(children.map(filesUnder))).flat();
}

/** Paths are relative to a folder that comes alone, as they are on the command line. */
function withoutSharedFolder(files) {
  const folder = files[0][0].match(/^[^/]*\//)?.[0];
  const isShared = folder && files.every(([path]) => path.startsWith(folder));
  return isShared ? files.map(([path, file]) => [path.slice(folder.length), file]) : files;
}

customElements.define("file-drop", class extends HTMLElement {
  connectedCallback() {
    this.ondragover = () => this.classList.add("over");
    this.ondragleave = () => this.classList.remove("over");
    this.ondrop = ({ dataTransfer }) => {
      this.classList.remove("over");
      const found = [...dataTransfer.items].filter((item) => item.kind === "file").map((item) => {
        const entry = item.webkitGetAsEntry();
        return entry ? filesUnder(entry) : [[item.getAsFile().name, item.getAsFile()]];
      });
      Promise.all(found).then(
        (files) => this.send(files.flat()),
        (error) => showFault(this, `The files couldn't be read: ${error.message}`),
      );
    };
    this.onchange = ({ target }) => {
      this.send([...target.files].map((file) => [file.webkitRelativePath || file.name, file]));
      target.value = "";
    };
  }

  send(files) {
    showFault(this, files.length ? "" : "There are no files in that.");
    if (!files.length) return;
    const form = new FormData();
    for (const [path, file] of withoutSharedFolder(files)) form.append(this.dataset.field, file, path);

    const request = new XMLHttpRequest(); // `fetch` doesn't tell how much it has sent.
    const what = files.length === 1 ? "1 file" : `${files.length.toLocaleString("en")} files`;
    const label = element("small", {}, `Sending ${what}`);
    const bar = element("progress", { ariaLabel: `Sending ${what}` });
    const cancel = element("button", { className: "quiet", onclick: () => request.abort() }, "Cancel");
    const row = this.appendChild(element("div", { className: "sending" }, label, bar, cancel));
    request.upload.onprogress = ({ loaded, total }) => {
      bar.value = loaded / total;
      label.textContent = loaded < total ? `Sending ${what}: ${percent(bar.value)}` : `Storing ${what}`;
    };
    request.onload = request.onerror = () => {
      if (request.status < 200 || request.status >= 300) {
        return showFault(this, refusal(request.status, request.responseText).message);
      }
      notify(`Received ${what}.`);
      refresh();
    };
    request.onloadend = () => {
      underWay--;
      row.remove();
    };
    underWay++;
    request.open("POST", this.dataset.url);
    request.send(form);
  }
});

// A file that is dropped beside its place would otherwise be opened in place of the page.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());
addEventListener("beforeunload", (event) => underWay && event.preventDefault());
