// Asking the REST API. The browser adds the session's cookie.

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** From an answer that is not a success. Status 0 stands for no answer. */
export function refusal(status, body = "") {
  if (!status) return new Refusal(0, "The server doesn't answer. Is Gleaner still running?");
  try {
    return new Refusal(status, JSON.parse(body).detail);
  } catch {
    const onErrorPage = new DOMParser().parseFromString(body, "text/html").getElementById("detail");
    return new Refusal(status, onErrorPage?.textContent ?? `The server answered with status ${status}.`);
  }
}

/** A response that is a success. */
export async function fetched(url, options) {
  const response = await fetch(url, options).catch(() => Promise.reject(refusal(0)));
  if (!response.ok) throw refusal(response.status, await response.text());
  return response;
}

export async function ask(method, url, body, headers = {}) {
  const json = body && { headers: { ...headers, "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetched(url, { method, headers, ...json });
  return response.status === 204 ? null : response.json();
}
