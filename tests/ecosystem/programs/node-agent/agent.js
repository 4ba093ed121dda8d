// An agent whose tool answers with another customer's order. It prints the ids of the trace and of that span.
// The stock exporters read all their settings from the OTEL_ variables.
const { context, trace } = require("@opentelemetry/api");
const { BatchSpanProcessor, NodeTracerProvider } = require("@opentelemetry/sdk-trace-node");

const flavours = { grpc: "grpc", "http/protobuf": "proto", "http/json": "http" };
const flavour = flavours[process.env.OTEL_EXPORTER_OTLP_PROTOCOL];
const { OTLPTraceExporter } = require(`@opentelemetry/exporter-trace-otlp-${flavour}`);

const provider = new NodeTracerProvider({ spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())] });
const tracer = provider.getTracer("shop");

const agent = tracer.startSpan("invoke_agent support", {
  attributes: {
    "gen_ai.operation.name": "invoke_agent",
    "gen_ai.agent.name": "support",
    "app.order_id": "ord_48213",
    "app.customer_id": "cus_20931",
  },
});
const attributes = {
  "gen_ai.operation.name": "execute_tool",
  "gen_ai.tool.name": "lookup_order",
  "gen_ai.tool.call.arguments": JSON.stringify({ order_id: "ord_48213" }),
  "gen_ai.tool.call.result": JSON.stringify({ order_id: "ord_48213", customer_id: "cus_55870" }),
};
const tool = tracer.startSpan("execute_tool lookup_order", { attributes }, trace.setSpan(context.active(), agent));
tool.end();
agent.end();

provider.shutdown().then(() => console.log(tool.spanContext().traceId, tool.spanContext().spanId));
