"""The attribute keys that are known to hold no content. `*` matches any text."""

LABEL_KEYS = """
    gen_ai.operation.name gen_ai.provider.name gen_ai.system gen_ai.request.model gen_ai.response.model
    gen_ai.agent.name gen_ai.tool.name gen_ai.tool.type openinference.span.kind llm.model_name llm.provider llm.system
    tool.name http.request.method http.response.status_code
""".split()
"""These say what kind of step a span is, and identify no user, session or call. A terminal shows them too."""

TOKEN_KEYS = ["gen_ai.usage.*", "llm.token_count.*", "ai.usage.*"]
"""The same, where the value is a number."""

_OTHER_KEYS = """
    gen_ai.conversation.id gen_ai.data_source.id gen_ai.agent.id gen_ai.agent.version gen_ai.workflow.name
    gen_ai.output.type gen_ai.tool.call.id gen_ai.tool.status gen_ai.task.name gen_ai.task.id gen_ai.task.status
    gen_ai.response.id gen_ai.response.finish_reasons gen_ai.handoff.from_agent gen_ai.handoff.to_agent
    gen_ai.evaluation.name gen_ai.evaluation.score.label llm.finish_reason llm.request.type llm.is_streaming tool.id
    tool_name agent.name agent_name graph.node.id graph.node.parent_id model model_name traceloop.span.kind
    traceloop.entity.name traceloop.entity.path traceloop.workflow.name ai.operationId ai.model.id ai.model.provider
    ai.telemetry.functionId ai.toolCall.id ai.toolCall.name ai.response.id ai.response.model ai.response.finishReason
    operation.name resource.name span.type mastra.span.type componentName gcp.vertex.agent.event_id
    gcp.vertex.agent.invocation_id gcp.vertex.agent.session_id mcp.method.name mcp.session.id mcp.protocol.version
    jsonrpc.request.id workflow.id workflow.name executor.id executor.type edge_group.id edge_group.type
    edge_group.delivered edge_group.delivery_status message.type message.payload_type message.source_id
    message.target_id message.destination_executor_id session.id error.type exception.type exception.escaped
    event.name otel.status_code otel.scope.name otel.scope.version span.kind peer.service thread.name code.function
    code.function.name code.namespace code.filepath code.file.path http.method http.route http.scheme http.status_code
    url.scheme url.template server.address server.port network.protocol.name network.protocol.version
    network.transport rpc.system rpc.system.name rpc.service rpc.method rpc.response.status_code db.system
    db.system.name db.namespace db.operation db.operation.name db.collection.name db.response.status_code
    messaging.system messaging.operation.name messaging.operation.type messaging.destination.name firstfault.*
""".split()

_OTHER_NUMBERS = """
    gen_ai.aggregated_usage.* llm.usage.* llm.cost.* operation.cost gen_ai.request.temperature gen_ai.request.top_p
    gen_ai.request.top_k gen_ai.request.max_tokens gen_ai.request.seed gen_ai.request.choice.count
    gen_ai.request.frequency_penalty gen_ai.request.presence_penalty gen_ai.response.time_to_first_chunk
    gen_ai.evaluation.score.value ai.response.msToFirstChunk ai.response.msToFinish input_tokens output_tokens
    cache_read_tokens cache_creation_tokens duration_ms attempt http.request.body.size http.response.body.size
    rpc.grpc.status_code thread.id code.lineno code.line.number
""".split()

SAFE_KEYS = LABEL_KEYS + _OTHER_KEYS
"""Names, ids and settings, which `strip_content` forwards."""
SAFE_NUMBERS = TOKEN_KEYS + _OTHER_NUMBERS
"""Keys that it forwards when their value is a number."""
