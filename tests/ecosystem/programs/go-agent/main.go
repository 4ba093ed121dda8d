// An agent whose tool answers with another customer's order. It prints the ids of the trace and of that span.
// The stock exporters read all their settings from the OTEL_ variables.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

func main() {
	ctx := context.Background()
	newClient := func() otlptrace.Client { return otlptracehttp.NewClient() }
	if os.Getenv("OTEL_EXPORTER_OTLP_PROTOCOL") == "grpc" {
		newClient = func() otlptrace.Client { return otlptracegrpc.NewClient() }
	}
	exporter, err := otlptrace.New(ctx, newClient())
	if err != nil {
		log.Fatal(err)
	}
	provider := sdk.NewTracerProvider(sdk.WithBatcher(exporter))
	tracer := provider.Tracer("shop")

	inAgent, agent := tracer.Start(ctx, "invoke_agent support", trace.WithAttributes(
		attribute.String("gen_ai.operation.name", "invoke_agent"),
		attribute.String("gen_ai.agent.name", "support"),
		attribute.String("app.order_id", "ord_48213"),
		attribute.String("app.customer_id", "cus_20931"),
	))
	_, tool := tracer.Start(inAgent, "execute_tool lookup_order", trace.WithAttributes(
		attribute.String("gen_ai.operation.name", "execute_tool"),
		attribute.String("gen_ai.tool.name", "lookup_order"),
		attribute.String("gen_ai.tool.call.arguments", `{"order_id": "ord_48213"}`),
		attribute.String("gen_ai.tool.call.result", `{"order_id": "ord_48213", "customer_id": "cus_55870"}`),
	))
	tool.End()
	agent.End()

	if err := provider.ForceFlush(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println(tool.SpanContext().TraceID(), tool.SpanContext().SpanID())
}
