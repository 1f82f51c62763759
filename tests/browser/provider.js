// A certified OpenID Connect provider. It prints its address, and reads its one client's callback.

import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import Provider from "oidc-provider";

const groups = { developer: ["payments"], visitor: [] };
const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
// Another site than the service's, as it is in life.
const issuer = `http://localhost:${server.address().port}`;
console.log(issuer);
// Its notices would go to the pipe, which nobody reads any more.
console.info = () => {};
const [callback] = await once(createInterface({ input: process.stdin }), "line");

const provider = new Provider(issuer, {
  clients: [{ client_id: "tracegate", client_secret: "a secret with + and %", redirect_uris: [callback] }],
  claims: { openid: ["sub"], profile: ["preferred_username"], groups: ["groups"] },
  // Its own pages load fonts from the internet.
  features: { devInteractions: { enabled: false } },
  findAccount: (_, id) => ({
    accountId: id,
    claims: () => ({ sub: id, preferred_username: id, groups: groups[id] }),
  }),
});
const answer = provider.callback();

server.on("request", async (request, response) => {
  const url = new URL(request.url, issuer);
  if (url.pathname === "/favicon.ico") return response.writeHead(204).end();
  if (!url.pathname.startsWith("/interaction/")) return answer(request, response);
  const accountId = url.searchParams.get("as");
  if (!accountId) {
    const buttons = Object.keys(groups).map((name) => `<button name="as" value="${name}">${name}</button>`);
    return response.writeHead(200, { "content-type": "text/html" }).end(`<form>${buttons.join("")}</form>`);
  }
  const grant = new provider.Grant({ accountId, clientId: "tracegate" });
  grant.addOIDCScope((await provider.interactionDetails(request, response)).params.scope);
  const result = { login: { accountId }, consent: { grantId: await grant.save() } };
  await provider.interactionFinished(request, response, result);
});
