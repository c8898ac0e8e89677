import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { beforeEach, test } from 'node:test';
import {
  ask,
  attachment,
  configure,
  each,
  memoryRecordings,
  pipeline,
  planned,
  readRecording,
  reviewed,
  role,
  run,
  supervisor,
  tool,
} from 'spancast';
import { callsTool, fails, says, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { recordEachTest, textOf, useModel } from '../support/setup.js';

const recorder = recordEachTest();
beforeEach(() => configure({ content: true }));
const bytesOf = (seed, length) => createHash('shake256', { outputLength: length }).update(seed).digest();
const photoBytes = bytesOf('photo', 30_000);
const photo = attachment(photoBytes, 'image/png');
const pdf = attachment(bytesOf('pdf', 3000), 'application/pdf', 'invoice.pdf');
const audio = attachment(bytesOf('audio', 3000), 'audio/mpeg');
const marks = [photoBytes, bytesOf('pdf', 3000), bytesOf('audio', 3000)].map((bytes) =>
  bytes.toString('base64').slice(0, 60),
);
const question = [{ type: 'text', text: 'What is broken here?' }, photo, pdf, audio];

const agent = (name, options = {}) =>
  role({ name, instructions: `You are ${name}.`, ...options }, (input) => ask(input));
const giving = (result, options = {}) =>
  tool({ name: 'fetch', description: 'Fetches', input: z.object({}), ...options }, () => result);
const partsOf = ({ messages }) =>
  messages.flatMap(({ content }) =>
    typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? []),
  );
const attachedIn = (request) => partsOf(request).filter(({ type }) => type !== 'text');

const attachedFor = (model, words) => attachedIn(model.requests.find((request) => textOf(request).includes(words)));

function assertNotSpelt(model) {
  const prompts = model.requests
    .flatMap(partsOf)
    .map(({ text }) => text)
    .join();
  const spans = JSON.stringify(recorder.spans.map(({ attributes }) => attributes));
  assert.match(spans, /\d+ bytes/);
  for (const text of [prompts, spans]) {
    assert.ok(!marks.some((mark) => text.includes(mark)), 'base64 is spelt out');
    assert.doesNotMatch(text, /(?:\d{1,3},){20}|(?:\\*"\d+\\*":\d+,){20}/);
  }
}

test('attachment() makes the part for each type, and refuses what is no file', () => {
  assert.deepEqual(attachment(new Uint8Array([9, 1, 2, 3]).subarray(1), 'IMAGE/PNG'), {
    type: 'image_url',
    image_url: { url: 'data:image/png;base64,AQID' },
  });
  assert.deepEqual(attachment('data:audio/wav;base64,AQID', 'audio/wav; rate=16000'), {
    type: 'input_audio',
    input_audio: { data: 'AQID', format: 'wav' },
  });
  assert.deepEqual(attachment('AQ\nID', 'application/pdf').file, {
    filename: 'file.pdf',
    file_data: 'data:application/pdf;base64,AQID',
  });
  assert.equal(attachment(new URL('https://shop.test/a.png'), 'image/png').image_url.url, 'https://shop.test/a.png');
  for (const data of ['./photo.png', undefined, {}, 7, Buffer.alloc(0)])
    assert.throws(() => attachment(data, 'image/png'), /the data/);
  assert.throws(() => attachment('AQID', 'png'), /media type/);
});

test('parts reach the model as they are, and come back in messages for the next turn', async () => {
  const model = useModel(['The hinge.', 'Yes.']);
  const first = await run(() => agent('a')(question));
  assert.deepEqual(first.messages[0], { role: 'user', content: question });
  await run(() => agent('a')('Sure?'), { history: JSON.parse(JSON.stringify(first.messages)) });
  for (const request of model.requests) assert.deepEqual(request.messages[1].content, question);
  assertNotSpelt(model);
});

test('an attachment or a data URL inside data is named there, and sent once beside it', async () => {
  const model = useModel(['Seen.']);
  await agent('a')({ order: 'A7', before: photo, after: photo.image_url.url, papers: new Set([pdf]) });
  const [text, ...parts] = model.requests[0].messages[1].content;
  assert.match(
    text.text,
    /^\{"order":"A7","before":"(\[image\/png, 30000 bytes, #\w{8}\])","after":"\1","papers":.*invoice\.pdf/,
  );
  assert.deepEqual(parts, [photo, pdf]);
  assertNotSpelt(model);
});

test("a later stage gets the request's words as its goal, and not its attachments", async () => {
  const model = useModel(['The hinge.', 'We will send a hinge.']);
  await pipeline([agent('look'), agent('write')])(question);
  assert.deepEqual(model.requests.map(attachedIn), [[photo, pdf, audio], []]);
  assert.match(textOf(model.requests[1]), /What is broken here\?\n\[image\/png, 30000 bytes/);
  assertNotSpelt(model);
});

test('a supervisor sees the attachments, and a worker those that its code passes on', async () => {
  const tasks = ['whole', 'reader'].map((worker) => ({ worker, task: `Look, ${worker}.` }));
  const model = useModel((request) =>
    textOf(request).includes('You supervise')
      ? says(model.requests.length > 1 ? { action: 'finish' } : { action: 'delegate', tasks })
      : 'A hinge.',
  );
  const reader = role('You are reader.', ([{ text }]) => ask(text));
  await supervisor({ workers: { whole: agent('whole'), reader } })(question);
  assert.deepEqual(
    ['You supervise', 'You are whole', 'You are reader'].map((words) => attachedFor(model, words)),
    [[photo, pdf, audio], [photo, pdf, audio], []],
  );
  assertNotSpelt(model);
});

test("the items of a worker that deals out a list get their own files, and not each other's", async () => {
  const tasks = [{ worker: 'all', task: 'Read them.' }];
  const model = useModel((request) =>
    textOf(request).includes('You supervise')
      ? says(model.requests.length > 1 ? { action: 'finish' } : { action: 'delegate', tasks })
      : 'A hinge.',
  );
  const judge = role('You are judge.', (text) => ask(text).then(() => ({ passed: true })));
  const one = pipeline([reviewed({ worker: agent('reader'), reviewer: judge }), agent('writer')]);
  await supervisor({ workers: { all: each(one, { concurrency: 1 }) } })([{ photo }, { pdf }, { note: 'None.' }]);
  const sentTo = (name) => model.requests.filter((one) => textOf(one).includes(`You are ${name}`)).map(attachedIn);
  assert.deepEqual(sentTo('reader'), [[photo], [pdf], []]);
  assert.deepEqual(sentTo('judge'), [[photo], [pdf], []]);
  assert.deepEqual(sentTo('writer'), [[], [], []]);
});

test("a plan's workers see the attachments, unless they are on another server or withheld", async () => {
  const plan = ['near', 'far', 'blind'].map((worker) => ({ id: worker, worker, instruction: 'Look.', needs: [] }));
  const model = useModel(() => 'A hinge.');
  const others = [];
  const far = { name: 'far', generate: (request) => others.push(request) && { text: 'No idea.' } };
  const workers = { near: agent('near'), far: agent('far', { model: far }), blind: agent('blind', { goal: false }) };
  await planned({ planner: role('You plan.', (input) => ask(input).then(() => plan)), workers })(question);
  assert.deepEqual(attachedFor(model, 'You are near'), [photo, pdf, audio]);
  assert.deepEqual([attachedFor(model, 'You are blind'), attachedIn(others[0])], [[], []]);
  assertNotSpelt(model);
});

test("what a guard has taken out of a plan's input reaches no worker", async () => {
  const model = useModel(() => 'A hinge.');
  const planner = role('You plan.', (input) =>
    ask(input).then(() => [{ id: 't1', worker: 'near', instruction: 'Look.', needs: [] }]),
  );
  const guard = (parts) => ({ passed: true, input: parts.filter(({ type }) => type !== 'file') });
  await planned({ planner, workers: { near: agent('near') }, guard })(question);
  assert.deepEqual(model.requests.map(attachedIn), [
    [photo, audio],
    [photo, audio],
  ]);
});

test('a reviewer sees the image that it judges, and the worker the one that was sent back', async () => {
  let reviews = 0;
  const model = useModel((request) =>
    textOf(request).includes('You judge') ? says({ passed: reviews++ > 0, comment: 'Too dark.' }) : 'A cat',
  );
  const worker = role('You draw.', async (topic) => ({ title: await ask(topic), photo }));
  const reviewer = role('You judge.', (work) =>
    ask(work, { output: z.object({ passed: z.boolean(), comment: z.string() }) }),
  );
  await reviewed({ worker, reviewer })('Draw a cat.');
  assert.deepEqual(model.requests.map(attachedIn), [[], [photo], [photo], [photo]]);
  assertNotSpelt(model);
});

test("what a role's code leaves out of its prompt is not attached", async () => {
  const model = useModel(['Done.']);
  await role('You read.', ({ papers }) => ask({ papers }))({ papers: pdf, photo });
  assert.deepEqual(attachedIn(model.requests[0]), [pdf]);
});

test("tools' attachments follow all the results of their reply, in a turn that any server takes", async () => {
  const model = useModel([callsTool('fetch', {}, callsTool('scan')), 'Seen.']);
  const tools = [giving([{ type: 'text', text: 'The page:' }, photo]), giving({ pages: 1, pdf }, { name: 'scan' })];
  await agent('a', { tools })('Look.');
  const [page, scan, attached] = model.requests[1].messages.slice(3);
  assert.match(page.content, /^The page:\n\[image\/png, 30000 bytes, #\w{8}\]$/);
  assert.match(scan.content, /^\{"pages":1,"pdf":"\[application\/pdf/);
  assert.deepEqual([attached.role, attached.content.slice(1)], ['user', [photo, pdf]]);
  assertNotSpelt(model);
});

for (const refusal of [
  fails(400, { content: 'Invalid content type.' }),
  fails(404, { content: 'No endpoints support image input' }),
]) {
  test(`a model that refuses a tool's image with ${refusal.status} is told its name, and the tool runs once`, async () => {
    let runs = 0;
    const shot = tool({ name: 'fetch', description: 'Fetches', input: z.object({}) }, () => runs++ || photo);
    const model = useModel((request) =>
      attachedIn(request).length > 0 ? refusal : request.messages.length > 2 ? 'I cannot see it.' : callsTool('fetch'),
    );
    assert.equal(await agent('a', { tools: [shot] })('Look.'), 'I cannot see it.');
    assert.match(model.requests.at(-1).messages.at(-1).content, /^\[image\/png.*\n.*cannot be shown/);
    assert.equal(runs, 1);
  });
}

test('verify sees the photo that was asked about, and a reviewer that takes none is told so', async () => {
  const verdict = says({ passed: true });
  const verify = role('You judge.', (answer) => ask(answer, { output: z.object({ passed: z.boolean() }) }));
  const look = role('You look.', (input) => ask(input, { verify }));
  const model = useModel(['A hinge.', verdict, 'A hinge.', fails(400), verdict]);
  await look(question);
  await look(question);
  assert.deepEqual(
    model.requests.map((request) => attachedIn(request).length),
    [3, 3, 3, 3, 0],
  );
  assert.match(textOf(model.requests[4]), /cannot be shown.*What is broken here\?\n\[image\/png/s);
  assertNotSpelt(model);
});

test("a user's own image that the model refuses is an error", async () => {
  const model = useModel([fails(400, { content: 'Invalid content type.' })]);
  await assert.rejects(agent('a')(question), { code: 'BAD_REQUEST' });
  assert.equal(model.requests.length, 1);
});

test('bytes are named with their size wherever they stand', async () => {
  const bytes = Buffer.alloc(50_000, 200);
  const views = [
    bytes,
    new Uint8Array(bytes),
    new Uint8Array(bytes).buffer,
    new DataView(new ArrayBuffer(50_000)),
    new Float32Array(12_500),
    new Blob([bytes]),
    bytes.toJSON(),
  ];
  const png = Buffer.concat([Buffer.from('89504e470d0a1a0a0000', 'hex'), photoBytes, photoBytes])
    .subarray(0, 50_000)
    .toString('base64');
  for (const value of [...views, png, `data:application/zip;base64,${png}`]) {
    const model = useModel([callsTool('fetch', {}, callsTool('scan')), 'Done.']);
    const tools = [giving(value), giving({ files: new Map([['a', [value]]]) }, { name: 'scan' })];
    await agent('a', { tools })({ upload: value });
    const [, prompt, , whole, nested] = model.requests[1].messages;
    for (const { content } of [prompt, whole, nested]) assert.match(content, /^.{0,50}, 50000 bytes.{0,20}$/);
    assertNotSpelt(model);
  }
});

test('a text of JSON strings inside one another is sent as it is, however deep', async () => {
  const model = useModel(() => 'Fine.');
  const escaped = (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`;
  let text = 'input_audio';
  for (let level = 0; level < 60; level++) text = `["${text.replace(/["\\]/g, escaped)}"]`;
  await agent('reader')(text);
  assert.equal(model.requests[0].messages.at(-1).content, text);
});

test('figures and a short data URL inside a text stay as they are', async () => {
  const css = 'a { background: url(data:image/gif;base64,R0lGODlhAQABAAAAACw=) }';
  const model = useModel([callsTool('fetch'), 'Done.']);
  await agent('a', { tools: [giving({ css, at: new Float64Array([1.5]) })] })('Look.');
  assert.deepEqual(JSON.parse(model.requests[1].messages[3].content), { css, at: { 0: 1.5 } });
});

test('a recording keeps each file once, across a resume too, and gives it back whole', async () => {
  const recordings = memoryRecordings();
  const lookalike = { [`$blob:${'0'.repeat(32)}`]: true };
  const tools = [giving({ photo, raw: photoBytes, lookalike }), giving([photo, audio], { name: 'scan' })];
  const start = (options) => run(() => agent('a', { tools })(question), { runId: 'r', recordings, ...options });
  const history = [
    { role: 'user', content: question },
    { role: 'assistant', content: 'Yes?' },
  ];
  useModel([callsTool('fetch', {}, callsTool('scan')), fails(401)]);
  await assert.rejects(start({ history }), { code: 'AUTHENTICATION' });
  const model = useModel(['Seen.']);
  await start({ resume: 'r' });
  assert.deepEqual(attachedIn(model.requests[0]), [photo, pdf, audio, photo, pdf, audio, photo, audio]);
  const stored = (await recordings.read('r')).join();
  // The photo is there as a part and as a Buffer.
  assert.deepEqual(
    marks.map((mark) => stored.split(mark).length - 1),
    [2, 1, 1],
  );
  const recording = await readRecording(recordings, 'r');
  assert.deepEqual([recording.input, recording.history], [question, history]);
  const replayed = await run(() => agent('a', { tools })(recording.input), {
    replay: recording,
    model: scriptedModel([]),
  });
  assert.equal(replayed.output, 'Seen.');
});

test("a goal stands for the input's words in messages, and its files stay, as a guard has left them", async () => {
  useModel(() => 'Seen.');
  const [goal, recordings] = ['Check the invoice', memoryRecordings()];
  const text = { type: 'text', text: goal };
  const { messages, runId } = await run(() => agent('a')(question), { goal, recordings });
  assert.deepEqual(messages[0].content, [text, photo, pdf, audio]);
  assert.deepEqual((await run(() => agent('a')(question), { recordings, resume: runId })).messages, messages);

  const guard = ({ order, papers }) => ({ passed: true, input: { order, papers } });
  const guarded = await run(() => agent('a', { guard })({ order: 'A7', papers: pdf, photo }), { goal });
  assert.deepEqual(guarded.messages[0].content, [text, pdf]);
  assert.equal((await run(() => agent('a')('Look.'), { goal })).messages[0].content, goal);
});

test("a file in a run's output is named in messages, since no server takes one in an answer", async () => {
  const { messages } = await run(() => role('You print.', () => ({ pdf }))('Print it.'));
  assert.match(messages[1].content, /^\{"pdf":"\[application\/pdf .*invoice\.pdf.*3000 bytes/);
});

test('a text that is JSON gives its files as the data would, and keeps its long numbers', async () => {
  const data = { pdf, audio, url: photo.image_url.url };
  const model = useModel((request) => (request.messages.length > 2 ? 'Seen.' : callsTool('fetch')));
  const told = async (result) => {
    await agent('a', { tools: [giving(result)] })('Look.');
    return model.requests
      .at(-1)
      .messages.slice(3)
      .map(({ content }) => content);
  };
  assert.deepEqual(await told(JSON.stringify(data, null, 2)), await told(data));
  assert.deepEqual((await told({ body: JSON.stringify({ audio }) }))[1].slice(1), [audio]);
  assert.match((await told(`{"id":9007199254740993,"pdf":${JSON.stringify(pdf)}}`))[0], /9007199254740993/);
  assertNotSpelt(model);

  // A text cannot make a server fetch a URL or open a stored file.
  const elsewhere = [attachment('https://shop.test/a.png', 'image/png'), { type: 'file', file: { file_id: 'f1' } }];
  assert.deepEqual((await told(JSON.stringify([...elsewhere, pdf])))[1].slice(1), [pdf]);
  const page = JSON.stringify({ html: '<img src="data:image/gif;base64,R0lGODlhAQABAAAAACw=">' }, null, 1);
  assert.deepEqual(await told(page), [page]);
});
