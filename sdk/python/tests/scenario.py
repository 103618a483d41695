"""What every adapter is put through: a model asks for a refund, and to close an account."""

import json

CALLS = [
    ("call00001", "refund", {"payment": 9007199254740993, "amount": 500}),
    ("call00002", "close_account", {"customer": "ada"}),
]
REFUND_SCHEMA = {
    "type": "object",
    "properties": {"payment": {"type": "integer"}, "amount": {"type": "integer"}},
    "required": ["payment", "amount"],
}
# Two refunds, of which the second was to be for 1250.
REFUNDS = [("1", "refund", {"payment": 1, "amount": 500}), ("2", "refund", {"payment": 2, "amount": 12})]
WHOLE = ("refund", 1, 500)
CUT = '{"payment": 2, "amount": 12'


def tool_calls(calls):
    return [
        {
            "id": id,
            "type": "function",
            "function": {"name": name, "arguments": args if isinstance(args, str) else json.dumps(args)},
        }
        for id, name, args in calls
    ]


def events(*items):
    """Return a stream of server-sent events."""
    return "".join(f"event: {e.get('type', 'message')}\ndata: {json.dumps(e)}\n\n" for e in items).encode()


def streamed(calls, reason):
    """Return a streamed reply of the Chat Completions API."""
    deltas = [{"role": "assistant", "content": "" if calls else "Done."}]
    deltas += [{"tool_calls": [call | {"index": index}]} for index, call in enumerate(tool_calls(calls))]
    choices = [{"index": 0, "delta": delta} for delta in deltas]
    choices.append({"index": 0, "delta": {}, "finish_reason": reason})
    return events(*({"id": "reply", "model": "gpt-4o", "choices": [choice]} for choice in choices))


def completion(calls=(), text=None, reason=None):
    """Return a reply of the Chat Completions API."""
    message = {"role": "assistant", "content": text}
    if calls:
        message["tool_calls"] = tool_calls(calls)
    reason = reason or ("tool_calls" if calls else "stop")
    return {
        "id": "reply",
        "object": "chat.completion",
        "created": 1,
        "model": "gpt-4o",
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
    }


def ended(calls, reason, stream):
    return streamed(calls, reason) if stream else completion(calls, None if calls else "Done.", reason)


def resent(reason):
    """Return the calls and reasons of two replies: the refunds, and then the second one in full."""
    return [(REFUNDS, reason), ([("3", "refund", {"payment": 2, "amount": 1250})], "tool_calls")]


# What runs of the replies of `resent`, by the reason for which the first one ended.
ENDINGS = [
    ("length", [WHOLE, ("refund", 2, 1250)]),
    ("content_filter", [("refund", 2, 1250)]),
    ("tool_calls", [WHOLE, ("refund", 2, 12), ("refund", 2, 1250)]),
]


def chat():
    return [completion(CALLS), completion(text="Done.")]


class Shop:
    def __init__(self, deed, run, model):
        self.deed, self.run, self.model = deed, run, model
        self.ran = ran = []

        def refund(payment: int, amount: int) -> dict:
            """Refund a payment.

            Args:
                payment: Its id.
                amount: In cents.
            """
            if amount < 0:
                raise ValueError("a refund is never negative")
            ran.append(("refund", payment, amount))
            return {"refund": "re_1"}

        def close_account(customer: str) -> str:
            """Close an account.

            Args:
                customer: Whose.
            """
            ran.append(("close_account", customer))
            return "closed"

        self.tools = [refund, close_account]

    def actions(self):
        return {
            action["tool"]: self.deed.action(action["id"]) for action in self.deed.actions(run=self.run.id)
        }

    def check_conversation(self, ask, reply):
        """The run holds the two messages, and the reply was compared with the refund between them."""
        said = self.deed.request("GET", f"/v1/runs/{self.run.id}/messages")["messages"]
        assert [(m["role"], m["text"]) for m in said] == [("user", ask), ("assistant", reply)]
        (finding,) = said[1]["check"]["findings"]
        assert (finding["kind"], finding["action"]) == ("wrong_value", self.actions()["refund"]["id"])

    def check(self):
        """The refund ran and is recorded, the closure did not, and the model heard of both."""
        assert self.ran == [("refund", 9007199254740993, 500)]
        refund, closure = (self.actions()[name] for name in ("refund", "close_account"))
        assert len(list(self.deed.actions(run=self.run.id))) == 2
        assert (refund["decision"], refund["execution"]) == ("allow", "ok")
        assert (refund["arguments"], refund["output"]) == (CALLS[0][2], {"refund": "re_1"})
        assert (closure["decision"], closure["execution"]) == ("deny", "none")
        heard = json.dumps(self.model.requests[-1])
        assert "re_1" in heard
        assert "Accounts stay open. [keep-accounts]" in heard
