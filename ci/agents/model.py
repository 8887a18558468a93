"""A model server that has an agent take given steps in turn, and keeps what they printed."""

from __future__ import annotations

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]


class Model(ThreadingHTTPServer):
    """Each step is a tool's name and its input. `results` has each step's output, by its index."""

    def __init__(self, steps: list[tuple[str, Json]]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.steps = steps
        self.results: dict[int, str] = {}

    def next_step(self, outputs: dict[str, Any]) -> tuple[str, str, Json] | None:
        for call, output in outputs.items():
            text = output if isinstance(output, str) else json.dumps(output)
            self.results[int(call.removeprefix("step_"))] = text
        done = len(self.results)
        return (f"step_{done}", *self.steps[done]) if done < len(self.steps) else None


def _messages(model: Model, request: Json) -> list[Json]:
    """Anthropic's streamed answer. A request with no tools is a side question, such as a title."""
    parts = [part for message in request["messages"] for part in message["content"]]
    outputs = {p["tool_use_id"]: p["content"] for p in parts if "tool_use_id" in p}
    step = model.next_step(outputs) if request.get("tools") else None
    block: Json = {"type": "text", "text": ""}
    delta: Json = {"type": "text_delta", "text": "done"}
    if step:
        block = {"type": "tool_use", "id": step[0], "name": step[1], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step[2])}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{len(parts)}", "type": "message", "role": "assistant", "content": []}
    ending = {"stop_reason": "tool_use" if step else "end_turn"}
    return [
        {"type": "message_start", "message": message | {"model": request["model"], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": ending, "usage": usage},
        {"type": "message_stop"},
    ]


def _responses(model: Model, request: Json) -> list[Json]:
    """OpenAI's streamed answer."""
    outputs = {item["call_id"]: item["output"] for item in request["input"] if "output" in item}
    text = [{"type": "output_text", "text": "done"}]
    item: Json = {"type": "message", "role": "assistant", "content": text}
    if step := model.next_step(outputs):
        item = {"type": "function_call", "call_id": step[0], "name": step[1]}
        item["arguments"] = json.dumps(step[2])
    return [
        {"type": "response.created", "response": {"id": "answer"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "answer"}},
    ]


class _Handler(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        routes = {"/v1/messages": _messages, "/v1/responses": _responses}
        answer = routes.get(self.path.partition("?")[0])
        if not answer:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in answer(self.server, json.loads(body)):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    def log_message(self, format: str, *args: object) -> None:
        """Nothing is logged."""
