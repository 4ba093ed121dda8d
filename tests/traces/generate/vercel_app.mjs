// The Vercel AI SDK, versions 4 and 5. In version 4, an exception in a tool ends the run.
import * as ai from 'ai';
import * as shop from './shop.mjs';

const old = shop.mode === '4';
const options = {
  model: shop.model,
  system: shop.instructions,
  tools: shop.tools((name, schema, execute) => ai.tool({ [old ? 'parameters' : 'inputSchema']: schema, execute })),
  ...(old ? { maxSteps: 15 } : { stopWhen: ai.stepCountIs(15) }),
  experimental_telemetry: {
    isEnabled: true,
    functionId: 'support',
    recordInputs: shop.content,
    recordOutputs: shop.content,
  },
};

await shop.serve((prompt) => ai.generateText({ ...options, prompt }));
