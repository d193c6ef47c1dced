// Talking to the server.

class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function rememberToken(token) {
  sessionStorage.setItem("token", token.replace(/[^!-~]/g, "")); // A header holds only printable ASCII.
}

async function send(path, question, signal) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(path, {
    method: question ? "POST" : "GET",
    headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
    body: question && JSON.stringify(question, (_, value) => value?.toWellFormed?.() ?? value),
    signal,
  });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => null);
  throw new Refusal(response.status, refusal?.error.message ?? response.statusText);
}

export async function ask(path, question, signal) {
  return (await send(`api/${path}`, question, signal)).json();
}

/** Yields pieces of text as they are generated. */
export async function* complete(question, signal) {
  const response = await send("v1/completions", { ...question, stream: true }, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let buffer = "", chunk; !(chunk = await reader.read()).done; ) {
    const events = (buffer + chunk.value).split("\n\n");
    buffer = events.pop();
    for (const data of events.map((event) => event.slice("data: ".length))) {
      if (data !== "[DONE]") yield JSON.parse(data).choices[0].text;
    }
  }
}
