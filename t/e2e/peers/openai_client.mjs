// Makes one call with OpenAI's SDK: node openai_client.mjs URL KEY METHOD BODY.
// Prints a line for each piece of text, and then the result or the error.
import OpenAI from 'openai';

const [baseURL, apiKey, method, json] = process.argv.slice(2);
const client = new OpenAI({ baseURL, apiKey });
const body = JSON.parse(json);
const print = (value) => console.log(JSON.stringify(value));

const answers = (item) =>
  ({
    function_call: { type: 'function_call_output', call_id: item.call_id, output: 'ran' },
    mcp_approval_request: { type: 'mcp_approval_response', approval_request_id: item.id, approve: true },
  })[item.type];

async function resumed(stream) {
  let id;
  let last;
  try {
    for await (const event of stream) {
      id ??= event.response.id;
      last = event.sequence_number;
      if (event.type === 'response.output_text.delta') print({ delta: event.delta });
    }
    return await stream.finalResponse();
  } catch (error) {
    if (!id) throw error;
    const rest = client.responses.stream({ response_id: id, starting_after: last });
    rest.on('response.output_text.delta', ({ delta }) => print({ delta }));
    return rest.finalResponse();
  }
}

const methods = {
  create: () => client.chat.completions.create(body),
  stream: () =>
    client.chat.completions
      .stream(body)
      .on('content', (delta) => print({ delta }))
      .finalChatCompletion(),
  respond: async () => {
    let response = await resumed(client.responses.stream(body));
    for (let item; (item = response.output.find(answers)); ) {
      const next = { ...body, previous_response_id: response.id, input: [answers(item)] };
      response = await resumed(client.responses.stream(next));
    }
    return response;
  },
  runTools: () => {
    const tool = { ...body.tools[0].function, function: (args) => `ran with ${args}` };
    return client.chat.completions
      .runTools({ ...body, tools: [{ type: 'function', function: tool }] })
      .finalChatCompletion();
  },
};

try {
  print({ result: await methods[method]() });
} catch (error) {
  print({ error: error.message });
}
