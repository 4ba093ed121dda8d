// Mastra 1 through its OpenTelemetry bridge, and Mastra 0 with its former telemetry.
import { Agent } from '@mastra/core/agent';
import { Mastra } from '@mastra/core/mastra';
import { createTool } from '@mastra/core/tools';
import * as shop from './shop.mjs';

const tools = shop.tools((id, inputSchema, execute) => createTool({ id, description: id, inputSchema, execute }));
const support = new Agent({ id: 'support', name: 'support', instructions: shop.instructions, model: shop.model, tools });

if (shop.mode === 'legacy') {
  const mastra = new Mastra({ agents: { support }, logger: false, telemetry: { enabled: true } });
  await shop.serve((prompt) => mastra.getAgent('support').generateLegacy(prompt, { maxSteps: 15 }));
} else {
  const { Observability } = await import('@mastra/observability');
  const { OtelBridge } = await import('@mastra/otel-bridge');
  const observability = new Observability({ configs: { otel: { serviceName: 'support-agent', bridge: new OtelBridge() } } });
  const mastra = new Mastra({ agents: { support }, logger: false, observability });
  const tracingOptions = { hideInput: !shop.content, hideOutput: !shop.content };
  const options = { maxSteps: 15, modelSettings: { maxRetries: 0 }, tracingOptions };
  await shop.serve((prompt) => mastra.getAgent('support').generate(prompt, options));
}
