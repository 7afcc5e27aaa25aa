"""The four model APIs that the agents speak. Each reads a request's history and writes a reply as events.

A history is a list of (role, text), where the role is user, assistant, call or result. A reply is an iterable of
pieces of text, or a `call`: a tool's name and its arguments. Every reply counts 7 tokens of input, 3 read from the
cache and 5 of output.
"""

import json
from uuid import uuid4


def blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def named(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


def unnamed(**fields):
    return f"data: {json.dumps(fields)}\n\n"


class AnthropicMessages:
    def history(self, body):
        for message in body["messages"]:
            for block in blocks(message["content"]):
                if block["type"] == "text":
                    yield message["role"], block["text"]
                elif block["type"] == "tool_use":
                    yield "call", json.dumps(block["input"])
                elif block["type"] == "tool_result":
                    yield "result", "".join(part.get("text", "") for part in blocks(block.get("content")))

    def tools(self, body):
        return {tool.get("name"): tool for tool in body.get("tools", [])}

    def whole(self, body, text):
        return {
            "id": f"msg_{uuid4().hex}",
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": blocks(text),
            "stop_reason": text and "end_turn",
            "usage": {"input_tokens": 7, "cache_read_input_tokens": 3, "output_tokens": 5},
        }

    def events(self, body, pieces, call):
        message = self.whole(body, None)
        yield named("message_start", message=message)
        if call:
            block = {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": call[0], "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": json.dumps(call[1])}]
        else:
            block = {"type": "text", "text": ""}
            deltas = ({"type": "text_delta", "text": piece} for piece in pieces)
        yield named("content_block_start", index=0, content_block=block)
        for delta in deltas:
            yield named("content_block_delta", index=0, delta=delta)
        yield named("content_block_stop", index=0)
        yield named("message_delta", delta={"stop_reason": "tool_use" if call else "end_turn"}, usage=message["usage"])
        yield named("message_stop")


class OpenAiResponses:
    def history(self, body):
        for item in body["input"]:
            kind = item.get("type", "message")
            if kind == "message":
                yield from ((item["role"], block["text"]) for block in blocks(item["content"]) if "text" in block)
            elif kind == "agent_message":  # between a subagent and its parent
                yield "user", "".join(x.get("text") or x.get("encrypted_content", "") for x in blocks(item["content"]))
            elif kind == "function_call":
                yield "call", item["arguments"]
            elif kind == "function_call_output":
                yield "result", "".join(block.get("text", "") for block in blocks(item["output"]))

    def tools(self, body):
        # Codex offers its tools even when it only asks for a title, which it does with a schema.
        if "format" in (body.get("text") or {}):
            return {}
        # With its newer models, they come in namespaces inside the input.
        groups = [group for item in (body, *body["input"]) for group in item.get("tools", [])]
        return {tool.get("name"): tool for group in groups for tool in group.get("tools", [group])}

    def events(self, body, pieces, call):
        key = uuid4().hex
        yield named("response.created", response={"id": f"resp_{key}"})
        if call:
            namespace, _, name = call[0].rpartition(".")
            item = {"type": "function_call", "call_id": key, "name": name, "arguments": json.dumps(call[1])}
            item |= {"namespace": namespace} if namespace else {}
        else:
            item = {"type": "message", "role": "assistant", "id": f"msg_{key}", "content": []}
            yield named("response.output_item.added", item=item)
            text = ""
            for piece in pieces:
                text += piece
                yield named("response.output_text.delta", delta=piece)
            item["content"] = [{"type": "output_text", "text": text}]
        yield named("response.output_item.done", item=item)
        usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
        usage["input_tokens_details"] = {"cached_tokens": 3}
        yield named("response.completed", response={"id": f"resp_{key}", "usage": usage})


class OpenAiChat:
    def history(self, body):
        for message in body["messages"]:
            role = "result" if message["role"] == "tool" else message["role"]
            yield from ((role, block["text"]) for block in blocks(message.get("content")) if "text" in block)
            yield from (("call", call["function"]["arguments"]) for call in message.get("tool_calls") or [])

    def tools(self, body):
        return {tool["function"]["name"]: tool for tool in body.get("tools", []) if "function" in tool}

    def completion(self, kind, **choice):
        usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
        usage["prompt_tokens_details"] = {"cached_tokens": 3}
        choices = [{"index": 0, **choice}]
        return {"id": "mock", "object": kind, "created": 1, "model": "mock", "choices": choices, "usage": usage}

    def whole(self, body, text):
        return self.completion("chat.completion", message={"role": "assistant", "content": text}, finish_reason="stop")

    def events(self, body, pieces, call):
        def chunk(finish_reason=None, **delta):
            return unnamed(**self.completion("chat.completion.chunk", delta=delta, finish_reason=finish_reason))

        if call:
            function = {"name": call[0], "arguments": json.dumps(call[1])}
            calls = [{"index": 0, "id": f"call_{uuid4().hex}", "type": "function", "function": function}]
            yield chunk(role="assistant", tool_calls=calls)
        else:
            yield from (chunk(role="assistant", content=piece) for piece in pieces)
        yield chunk("tool_calls" if call else "stop")
        yield "data: [DONE]\n\n"


class Gemini:
    def history(self, body):
        for message in body["contents"]:
            for part in message["parts"]:
                if "text" in part:
                    yield "assistant" if message["role"] == "model" else "user", part["text"]
                elif "functionCall" in part:
                    yield "call", json.dumps(part["functionCall"]["args"])
                elif "functionResponse" in part:
                    yield "result", json.dumps(part["functionResponse"]["response"])

    def tools(self, body):
        return {tool["name"]: tool for group in body.get("tools", []) for tool in group.get("functionDeclarations", [])}

    def candidate(self, part, **fields):
        return {
            "candidates": [{"content": {"role": "model", "parts": [part]}, **fields}],
            "usageMetadata": {
                "promptTokenCount": 10,
                "cachedContentTokenCount": 3,
                "candidatesTokenCount": 5,
                "totalTokenCount": 15,
            },
        }

    def whole(self, body, text):
        return self.candidate({"text": text}, finishReason="STOP")

    def events(self, body, pieces, call):
        if call:
            yield unnamed(**self.candidate({"functionCall": {"name": call[0], "args": call[1]}}))
        else:
            yield from (unnamed(**self.candidate({"text": piece})) for piece in pieces)
        yield unnamed(**self.whole(body, ""))


BY_PATH_ENDING = {
    "/messages": AnthropicMessages(),
    "/responses": OpenAiResponses(),
    "/chat/completions": OpenAiChat(),
    ":generateContent": Gemini(),
    ":streamGenerateContent": Gemini(),
}
