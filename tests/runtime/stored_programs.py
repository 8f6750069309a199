"""The programs whose conversations are frozen in first_release/ and version_2/.

Each turns the history into a request. `marks` holds the runtime's marks, or functions that do
nothing, for the release that had none. Changing a program here would strand its stored records.
"""

REMINDER = "Mind the style guide."
FILLER = " word" * 40
POLICIES = {
    "updates": [],
    "late tool on Vertex": [],
    "edited": [],
    "held window": ["Compaction"],
    "discarded window": ["Compaction"],
    "spliced": ["KeepContext"],
    "reminded": ["KeepContext"],
    "blanked": ["ClearToolResults"],
}


def platform(name):
    return "vertex" if "Vertex" in name else "anthropic"


def policies(name, marks):
    arguments = [[REMINDER]] if name == "reminded" else []
    return [getattr(marks, policy)(*arguments) for policy in POLICIES[name]]


def script(name):
    return lambda _: [{"type": "tool_use", "name": "a"}] if name == "blanked" else "An answer."


def turn(name, n, history, client, marks):
    """Sends the nth request of a program, and keeps its reply."""
    if name == "blanked" and history:
        result = {"type": "tool_result", "tool_use_id": history[-1]["content"][-1]["id"]}
        history.append(_user([result | {"content": f"result {n}.{FILLER}"}]))
    else:
        history.append(_user(f"question {n}.{FILLER}"))
    names = ["a", f"t{n // 2}"]
    reply = client.messages.create(
        model="claude-opus-5-6",
        max_tokens=99,
        system=marks.own_wording(f"You help.\n\nStep {n}."),
        tools=[{"name": each, "input_schema": {"type": "object"}} for each in names],
        messages=_messages(name, n, history, marks),
    )
    history.append({"role": "assistant", "content": reply.to_dict()["content"]})


def _messages(name, n, history, marks):
    *earlier, newest = history
    if name == "held window":
        return marks.size_limit(history)[-5:]
    if name == "spliced":
        return [*earlier, _user(marks.sent_once(f"Memo {n}.\n{newest['content']}"))]
    if name == "reminded":
        return [*history, _user(REMINDER)]
    if name == "discarded window":
        del marks.size_limit(history, discards=True)[:-5]
    elif name == "edited" and n == 3:
        history[2] = _user("[removed]")
    elif name == "blanked" and n > 2:
        (result,) = history[-5]["content"]
        result["content"] = marks.cleared(result, "(dropped)")
    return history


def _user(content):
    return {"role": "user", "content": content}
