import http from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";

export interface SeenRequest {
  model: string;
  body: Record<string, unknown>;
  headers: http.IncomingHttpHeaders;
  /** The text of each message. */
  texts: string[];
  last: string;
  /** The replies already in the history, so that a script needs no memory and survives a resume. */
  turn: number;
  /** Its place among all requests to this gateway. */
  index: number;
}

export type ScriptedReply =
  /** `cut` closes the stream after the text, with no finish reason and no usage. */
  | { text: string; usage?: Record<string, unknown>; finish?: string; cut?: boolean }
  | { status: number; message: string; code?: string; headers?: Record<string, string> };

export type Script = (request: SeenRequest) => ScriptedReply | Promise<ScriptedReply>;

export interface ScriptedGateway {
  url: string;
  requests: SeenRequest[];
  /** Can be swapped between calls. */
  script: Script;
}

export const runs = (command: string): { text: string } => ({ text: `\`\`\`bash\n${command}\n\`\`\`` });
export const submits = (): { text: string } => runs("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT");
export const neverAnswers = (): Promise<never> => new Promise(() => {});

/** Runs the commands, one a step, and then submits. */
export function commands(...list: string[]): (request: SeenRequest) => { text: string } {
  return ({ turn }) => (list[turn] === undefined ? submits() : runs(list[turn]));
}

/** A streaming gateway on loopback that lasts as long as the test. A reply uses 100 + 10 tokens unless it says otherwise. */
export async function scriptedGateway(script: Script, models: string[] = []): Promise<ScriptedGateway> {
  const gateway: ScriptedGateway = { url: "", requests: [], script };
  const server = http.createServer(async (request, response) => {
    if (request.method === "GET") return sendJson(response, 200, { data: models.map((id) => ({ id })) });
    const body = await json(request).catch(() => null);
    if (!body) return;
    const seen = describe(body as ChatBody, request.headers, gateway.requests.length);
    gateway.requests.push(seen);
    send(response, await gateway.script(seen));
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => {
    server.close().closeAllConnections();
  });
  gateway.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  return gateway;
}

type ChatBody = { model: string; messages: { role: string; content: string | { text: string }[] }[] };

function describe(body: ChatBody, headers: http.IncomingHttpHeaders, index: number): SeenRequest {
  const texts = body.messages.map(({ content }) =>
    typeof content === "string" ? content : content.map(({ text }) => text).join(""),
  );
  const turn = body.messages.filter(({ role }) => role === "assistant").length;
  return { model: body.model, body, headers, texts, last: texts.at(-1) ?? "", turn, index };
}

function send(response: http.ServerResponse, reply: ScriptedReply): void {
  if ("status" in reply) {
    sendJson(response, reply.status, { error: { message: reply.message, code: reply.code } }, reply.headers);
    return;
  }
  const event = (chunk: object): string => `data: ${JSON.stringify(chunk)}\n\n`;
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.write(event({ choices: [{ index: 0, delta: { content: reply.text } }] }));
  if (!reply.cut) {
    response.write(event({ choices: [{ index: 0, delta: {}, finish_reason: reply.finish ?? "stop" }] }));
    response.write(event({ choices: [], usage: { prompt_tokens: 100, completion_tokens: 10, ...reply.usage } }));
    response.write("data: [DONE]\n\n");
  }
  response.end();
}

function sendJson(response: http.ServerResponse, status: number, body: object, headers = {}): void {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
}
