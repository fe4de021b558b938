// Makes one call with OpenAI's SDK: node openai_client.mjs URL KEY METHOD BODY.
// Prints a line for each piece of text, and then the result or the error.
import OpenAI from 'openai';

const [baseURL, apiKey, method, json] = process.argv.slice(2);
const client = new OpenAI({ baseURL, apiKey });
const body = JSON.parse(json);
const print = (value) => console.log(JSON.stringify(value));

const methods = {
  create: () => client.chat.completions.create(body),
  stream: () =>
    client.chat.completions
      .stream(body)
      .on('content', (delta) => print({ delta }))
      .finalChatCompletion(),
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
