// Building and changing the page. Text only ever enters it as text.

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

let noticeTimer;

/** A short message at the foot of the window. */
export function notify(message) {
  const notice = document.getElementById("notice");
  notice.textContent = message;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => notice.replaceChildren(), 3000 + 50 * message.length);
}

/** Why what was tried in `place` failed. With no message, that is cleared. */
export function showFault(place, message) {
  place.querySelector(":scope > .note.bad")?.remove();
  if (!message) return;
  const note = element("p", { className: "note bad", role: "alert" }, message);
  place.append(note);
  note.scrollIntoView({ block: "nearest" });
}

/** Replace a text box's selection, in a way that the browser's own undo can take back. */
export function type(box, text) {
  box.focus();
  document.execCommand(text ? "insertText" : "delete", false, text);
}

export const percent = (share) => `${Math.round(100 * share)}%`;

/** As `wording.duration` says it. */
export function duration(seconds) {
  if (Math.round(seconds) < 60) return `${Math.round(seconds)} s`;
  const all = Math.round(seconds / 60);
  const [hours, minutes] = [Math.floor(all / 60), all % 60];
  if (!hours) return `${minutes >= 10 ? minutes : Math.round(seconds / 6) / 10} min`;
  return minutes && hours < 100 ? `${hours} h ${minutes} min` : `${hours.toLocaleString("en")} h`;
}

/** The class that shades a word. */
export const shade = (confidence) => (confidence < 0.5 ? "doubtful" : confidence < 0.8 ? "unsure" : "sure");
