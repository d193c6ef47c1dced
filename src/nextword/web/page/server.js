// Talking to the server.

export class Unreachable extends Error {
  message = "The server does not answer. Is it still running?";
}

export function rememberToken(token) {
  sessionStorage.setItem("token", token.replace(/[^!-~]/g, "")); // A header holds only printable ASCII.
}

function lost() {
  throw new Unreachable();
}

async function send(path, question, signal) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(path, {
    method: question ? "POST" : "GET",
    headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
    body: question && JSON.stringify(question, (_, value) => value?.toWellFormed?.() ?? value),
    signal,
  }).catch(lost);
  if (response.ok) return response;
  if (response.status > 500) lost();
  const refusal = await response.json().catch(() => null);
  throw Object.assign(new Error(response.statusText), refusal?.error, { status: response.status });
}

export async function ask(path, question, signal, warnings) {
  const response = await send(`api/${path}`, question, signal);
  for (const warning of JSON.parse(response.headers.get("Nextword-Warnings") ?? "[]")) warnings?.add(warning);
  return response.json().catch(lost);
}

/** Yields {text, finish_reason} as the text is generated. */
export async function* complete(question, signal) {
  const response = await send("v1/completions", { ...question, stream: true }, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let buffer = "", chunk; !(chunk = await reader.read().catch(lost)).done; ) {
    const events = (buffer + chunk.value).split("\n\n");
    buffer = events.pop();
    for (const data of events.map((event) => event.slice("data: ".length))) {
      if (data === "[DONE]") return;
      yield JSON.parse(data).choices[0];
    }
  }
  lost();
}
