// Messages that stay on the screen however far the page is scrolled.
const [notice, warning] = ["#notice", "#warning"].map(name => document.querySelector(name));
const NOTICE_MS = 6000;
let noticeTimer;

export const sentence = text => text[0].toUpperCase() + text.slice(1) + (/[.?…]$/.test(text) ? "" : ".");

export function tell(text) {
  notice.textContent = text;
  notice.hidden = false;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (notice.hidden = true), NOTICE_MS);
}

export function warn(warnings) {
  const text = warnings.map(sentence).join(" ");
  if (warning.textContent !== text) warning.textContent = text;
  warning.hidden = !text;
}
