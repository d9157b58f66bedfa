// The official Node client. Each line in is a call to make, and each line out is all that it gave.
const { OpenAI } = require("openai");

const APIS = {
  chat: {
    resource: (client) => client.chat.completions,
    whole: (reply) => reply.choices[0].message.content,
    delta: (chunk) => chunk.choices[0]?.delta.content,
    final: "finalChatCompletion",
  },
  responses: {
    resource: (client) => client.responses,
    whole: (reply) => reply.output.flatMap((item) => item.content ?? []).map((part) => part.text).join(""),
    delta: (event) => (event.type === "response.output_text.delta" ? event.delta : ""),
    final: "finalResponse",
  },
};

async function call({ baseURL, api, how, body }) {
  const { resource, whole, delta, final } = APIS[api];
  const route = resource(new OpenAI({ baseURL, apiKey: "none", maxRetries: 0 }));
  if (how === "create") {
    const reply = await route.create(body);
    return { text: whole(reply), objects: [reply] };
  }
  if (api === "chat") body.stream_options = { include_usage: true };
  const stream = how === "stream" ? await route.create({ ...body, stream: true }) : route.stream(body);
  const objects = [];
  for await (const event of stream) objects.push(event);
  if (how === "stream") return { text: objects.map(delta).join(""), objects };
  const reply = await stream[final]();
  return { text: whole(reply), objects: [...objects, reply] };
}

const described = (error) => ({
  thrown: error.constructor.name,
  status: error.status,
  code: error.code ?? error.message,
  retryAfter: error.headers?.get("retry-after"),
});

(async () => {
  for await (const line of require("readline").createInterface({ input: process.stdin })) {
    console.log(JSON.stringify(await call(JSON.parse(line)).catch(described)));
  }
})();
