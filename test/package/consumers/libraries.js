// Uses each library that is built into the package, through the build that its project's type selects.
const load = async (name) => (typeof require === 'function' ? require(name) : import(name));

async function main() {
  const [{ ask, evaluate, role, run }, { says, scriptedModel }, { OpenAI }] = await Promise.all(
    ['spancast', 'spancast/testing', 'openai'].map(load),
  );
  const { fetch, settings } = scriptedModel(() => says('Hi.', { usage: { inputTokens: 1000, outputTokens: 1 } }));
  const answer = role({ name: 'answerer', instructions: 'You answer.' }, (question) => ask(question));
  const counted = [];
  // Each has a vocabulary of its own. The prompt's bytes pass the limit, and its tokens do not.
  for (const model of [settings, { client: new OpenAI({ apiKey: 'key', fetch }), model: 'gpt-4o', api: 'chat' }]) {
    const options = { ...model, budget: { tokens: 4000 }, maxTokens: 100, cache: true };
    counted.push((await run(() => answer('hello '.repeat(1000)), options)).output);
  }
  const { cases } = await evaluate('cases.csv', answer, { ...settings, budget: { tokens: 9000 } });
  console.log(JSON.stringify({ counted, cases: cases.length }));
}

main();
