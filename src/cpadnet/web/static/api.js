// Calls to the server. Addresses are relative, so they carry the token in the page's <base>.

const UNEXPLAINED = "Something went wrong. The terminal that runs cpadnet ui says what.";
const STOPPED = "The darkroom has stopped. Run cpadnet ui again and open the address that it prints.";

/** The response to a request with a JSON or file body. Throws the server's one-line reason. */
export async function request(method, path, body, signal) {
  const json = body !== undefined && !(body instanceof Blob);
  const response = await fetch(`api/${path}`, {
    method,
    signal,
    headers: json ? { "content-type": "application/json" } : {},
    body: json ? JSON.stringify(body) : body,
  }).catch((error) => {
    throw signal?.aborted ? error : new Error(STOPPED);
  });
  if (response.ok) return response;
  const reason = await response.json().catch(() => ({}));
  throw new Error(typeof reason.detail === "string" ? reason.detail : UNEXPLAINED);
}

export const call = async (...parameters) => (await request(...parameters)).json();

/** The error for a response that ended early. */
export const whyCutOff = () => call("GET", "export").then(() => new Error(UNEXPLAINED), (error) => error);

export const thumbnailAddress = (photo, size) => `api/photos/${photo.id}/thumbnail/${size}`;
