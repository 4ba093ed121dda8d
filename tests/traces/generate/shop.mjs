// What the JavaScript applications share: the OpenTelemetry SDK, the four tools and the loop over conversations.
import { createOpenAI } from '@ai-sdk/openai';
import { trace } from '@opentelemetry/api';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { BatchSpanProcessor, NodeTracerProvider } from '@opentelemetry/sdk-trace-node';
import { z } from 'zod';

const stage = process.env.STAGE;
export const content = Boolean(process.env.CONTENT);
export const mode = process.argv[2];
export const model = createOpenAI({ baseURL: `${stage}/v1` }).chat('gpt-4.1-mini');
export const instructions = 'You handle refunds for an online shop. Refunds above 100 need approval.';

const exporter = new OTLPTraceExporter({ url: `${stage}/v1/traces` });
const provider = new NodeTracerProvider({ spanProcessors: [new BatchSpanProcessor(exporter)] });
provider.register();

const post = async (path) => (await fetch(stage + path, { method: 'POST', body: '{}' })).json();
const refund = { order_id: z.string(), amount: z.number() };
const shapes = {
  lookup_order: { order_id: z.string() },
  search_policy: { query: z.string() },
  request_approval: refund,
  issue_refund: refund,
};

export function tools(define) {
  const execute = (name) => async () => {
    const { result, raises } = await post(`/tools/${name}`);
    if (raises) throw new Error(raises);
    return result;
  };
  return Object.fromEntries(
    Object.entries(shapes).map(([name, shape]) => [name, define(name, z.object(shape), execute(name))]),
  );
}

export async function serve(answer) {
  for (let request; (request = await post('/next')); ) {
    const attributes = { 'app.order_id': request.order_id, 'app.customer_id': request.customer_id };
    await trace.getTracer('shop').startActiveSpan('support.request', { attributes }, async (root) => {
      await answer(request.messages[0]).catch((error) => console.error(`${request.scenario} ended with ${error}`));
      root.end();
    });
    await new Promise((resolve) => setTimeout(resolve, 200)); // Some spans end after the answer.
    await provider.forceFlush();
  }
}
