// The bundle loads undici in two ways, so both are tried through the built command.
import http from "node:http";
import net from "node:net";
import { commands } from "@astra/testkit";
import { expect, onTestFinished, test } from "vitest";
import { Site, SOLVE, SOLVED } from "./site.js";

test("calls go through the proxy that the environment names", async () => {
  const site = await new Site().project().serve(commands(SOLVE));
  const tunnels = [];
  const proxy = http.createServer().on("connect", (request, client) => {
    tunnels.push(request.url);
    const upstream = net.connect(Number(new URL(site.gateway.url).port), "127.0.0.1");
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    for (const socket of [client, upstream]) socket.on("error", () => {});
    client.pipe(upstream).pipe(client);
  });
  await new Promise((resolve) => proxy.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void proxy.close());
  const env = {
    ASTRA_GATEWAY_BASE_URL: "http://gateway.invalid/v1",
    http_proxy: `http://127.0.0.1:${proxy.address().port}`,
    no_proxy: "",
  };
  await site.start(site.benchArgs(), { env }).ended;
  expect([site.outcome(), tunnels[0]]).toEqual([SOLVED, "gateway.invalid:80"]);
});
