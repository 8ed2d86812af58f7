"""Parses requests and builds responses for the four streaming protocols that the agent programs use with a model."""

import json

from attrs import frozen

INPUT_TOKENS, OUTPUT_TOKENS = 100, 10
TOKENS = INPUT_TOKENS + OUTPUT_TOKENS


@frozen
class Call:
    """A tool call by the scripted model. ``arguments`` is a string for a tool that takes text instead of JSON."""

    tool: str
    arguments: dict | str


@frozen
class Request:
    """A request to the model.

    ``prompts`` are the user's messages, and ``results`` are tool results. ``step`` counts the model's replies so far.
    """

    model: str
    tools: list[str]
    prompts: list[str]
    results: list[str]
    step: int
    whole: str = ""
    """The raw request body, including the system prompt."""


def _text(content):
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content or ())


def _by(role, messages):
    return [message for message in messages if message.get("role") == role]


def _stream(*events):
    names = [f"event: {event['type']}\n" if "type" in event else "" for event in events]
    return "".join(f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(names, events, strict=True))


class ChatCompletions:
    def read(self, path, body):
        prompts, results, answers = (
            [_text(message.get("content")) for message in _by(role, body["messages"])]
            for role in ("user", "tool", "assistant")
        )
        tools = sorted(tool["function"]["name"] for tool in body.get("tools", ()))
        return Request(body["model"], tools, prompts, results, len(answers))

    def answer(self, step, id):
        delta, finish = {"content": step}, "stop"
        if isinstance(step, Call):
            function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
            delta, finish = {"tool_calls": [{"index": 0, "id": id, "function": function}]}, "tool_calls"
        usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS, "total_tokens": TOKENS}
        events = _stream(
            {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]},
            {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage},
        )
        return events + "data: [DONE]\n\n"


class Messages:
    def read(self, path, body):
        contents = [message["content"] for message in _by("user", body["messages"])]
        blocks = [block for content in contents if isinstance(content, list) for block in content]
        results = [_text(block.get("content")) for block in blocks if block["type"] == "tool_result"]
        tools = sorted(tool["name"] for tool in body.get("tools", ()))
        prompts = [text for content in contents if (text := _text(content).strip())]
        return Request(body["model"], tools, prompts, results, len(_by("assistant", body["messages"])))

    def answer(self, step, id):
        block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}, "end_turn"
        if isinstance(step, Call):
            block, stop = {"type": "tool_use", "id": id, "name": step.tool, "input": {}}, "tool_use"
            delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
        usage = {"input_tokens": INPUT_TOKENS, "output_tokens": 0}
        message = {"id": f"msg_{id}", "type": "message", "role": "assistant", "model": "scripted", "content": []}
        return _stream(
            {"type": "message_start", "message": {**message, "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": OUTPUT_TOKENS}},
            {"type": "message_stop"},
        )


class Responses:
    """OpenAI's Responses API. A tool in a namespace is named ``NAMESPACE.TOOL`` here."""

    def read(self, path, body):
        items = body["input"]
        offered = [*body.get("tools", ()), *(tool for item in items for tool in item.get("tools", ()))]
        tools = [f"{group['name']}.{tool['name']}" for group in offered for tool in group.get("tools", ())]
        tools += [tool.get("name", tool["type"]) for tool in offered if "tools" not in tool]
        prompts = [_text(item["content"]) for item in _by("user", items)]
        results = [_text(item["output"]) for item in items if "output" in item]
        return Request(body["model"], sorted(tools), prompts, results, len(results) + len(_by("assistant", items)))

    def answer(self, step, id):
        item, deltas = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step}]}, []
        if not isinstance(step, Call):
            deltas = [
                {"type": "response.output_item.added", "item": {**item, "id": f"item_{id}", "content": []}},
                {"type": "response.output_text.delta", "delta": step},
            ]
        elif isinstance(step.arguments, str):
            item = {"type": "custom_tool_call", "call_id": id, "name": step.tool, "input": step.arguments}
        else:
            namespace, _, name = step.tool.rpartition(".")
            item = {"type": "function_call", "call_id": id, "name": name, "arguments": json.dumps(step.arguments)}
            item |= {"namespace": namespace} if namespace else {}
        usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": TOKENS}
        return _stream(
            {"type": "response.created", "response": {"id": id}},
            *deltas,
            {"type": "response.output_item.done", "item": {**item, "id": f"item_{id}"}},
            {"type": "response.completed", "response": {"id": id, "usage": usage}},
        )


class GenerateContent:
    def read(self, path, body):
        parts = [part for content in _by("user", body["contents"]) for part in content["parts"]]
        tools = sorted(
            tool["name"] for group in body.get("tools", ()) for tool in group.get("functionDeclarations", ())
        )
        prompts = [part["text"] for part in parts if "text" in part]
        results = [json.dumps(part["functionResponse"]["response"]) for part in parts if "functionResponse" in part]
        model = path.rpartition("/")[2].partition(":")[0]
        return Request(model, tools, prompts, results, len(_by("model", body["contents"])))

    def answer(self, step, id):
        part = (
            {"functionCall": {"name": step.tool, "args": step.arguments}} if isinstance(step, Call) else {"text": step}
        )
        usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS, "totalTokenCount": TOKENS}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        return _stream({"candidates": [candidate], "usageMetadata": usage})


BY_PATH_ENDING = {
    "/chat/completions": ChatCompletions(),
    "/messages": Messages(),
    "/responses": Responses(),
    ":streamGenerateContent": GenerateContent(),
}
