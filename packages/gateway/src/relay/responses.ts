import type { ServerResponse } from "node:http";

export function sendJson(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}

/** An error in OpenAI's shape. In a stream that has begun, it is the last event. */
export function sendError(response: ServerResponse, status: number, code: string, message: string): void {
  const body = { error: { message, type: status < 500 ? "invalid_request_error" : "server_error", param: null, code } };
  if (response.headersSent) response.end(`data: ${JSON.stringify(body)}\n\n`);
  else sendJson(response, status, body);
}
