"""The survey's shapes that need helpers or classes of their own."""

import pytest

from tests.migration.harness import ALL, FLOOR, IN_STEPS, prove
from tests.migration.shapes import STAND_INS, STORES, SUMMARISE, lines_for, render, shape

SHOT = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AA=="}}
WITH_SHOTS = f"""
    for result in results:
        result["content"] = [{{"type": "text", "text": "Done."}}, {SHOT}]
"""
VARIANTS = {
    "R2: screenshots filtered": shape(
        "tool-results-edited",
        before_results=WITH_SHOTS,
        top="""
            def keep_recent_images(log):
                lists = [m["content"] for m in log if m["role"] == "user"]
                results = [b for blocks in lists if isinstance(blocks, list) for b in blocks]
                for result in results[:-2]:
                    result["content"] = [p for p in result["content"] if p["type"] != "image"]
        """,
        before_request="keep_recent_images(HISTORY)",
    ),
    "R3: saved slots in a strategy object": shape(
        "message-edited",
        before_results=WITH_SHOTS,
        top="""
            class Pruner:
                def image_slots(self, log):
                    slots = []
                    for message in log:
                        if message["role"] == "user" and isinstance(message["content"], list):
                            for block in message["content"]:
                                slots.append((block["content"], 1))
                    return slots

                def apply(self, log):
                    for holder, at in self.image_slots(log)[:-2]:
                        holder[at] = {"type": "text", "text": "(screenshot dropped)"}


            pruner = Pruner()
        """,
        before_request="pruner.apply(HISTORY)",
    ),
    "R3: references kept in another list": shape(
        "tool-results-edited",
        top="seen = []",
        before_results="""
            for old in seen[:-1]:
                old["content"] = "(dropped)"
            seen.extend(results)
        """,
    ),
    "R5: tool inputs blanked": shape(
        "tool-results-edited",
        echo='HISTORY.append({"role": "assistant", "content": response.to_dict()["content"]})',
        before_request="""
            for message in HISTORY[:-2]:
                for block in message["content"] if message["role"] == "assistant" else []:
                    if block["type"] == "tool_use":
                        block["input"] = {"note": "dropped"}
        """,
    ),
    "C3: the store is rewritten too": shape(
        "history-summarized",
        calls=False,
        top=SUMMARISE + "\n\n    saved = {}",
        before_turn="""
            if len(HISTORY) > 10:
                HISTORY = shrink(HISTORY)
                saved["chat"] = len(HISTORY)
        """,
    ),
    "U1: a converter on every replay": shape(
        "url-file",
        calls=False,
        top="""
            def source(link):
                return {"type": "url", "url": link}


            def convert(message):
                if not message.get("link"):
                    return message
                picture = {"type": "image", "source": source(message["link"])}
                words = {"type": "text", "text": message["content"]}
                return {"role": "user", "content": [picture, words]}
        """,
        ask='HISTORY.append({"role": "user", "content": text, "link": os.environ["CHART_URL"]})',
        view="[convert(message) for message in HISTORY]",
    ),
    "M1: the last turn is unpacked": shape(
        "message-edited",
        calls=False,
        before_request="""
            *earlier, last = HISTORY
            view = [*earlier, {**last, "content": last["content"] + f" Notes: {len(notes)}"}]
        """,
        view="view",
    ),
}
OUTCOMES = {
    "R2: screenshots filtered": ({"shortened"}, IN_STEPS),
    "R3: saved slots in a strategy object": (set(), FLOOR),
    "R3: references kept in another list": ({"cleared"}, ALL),
    "R5: tool inputs blanked": (set(), FLOOR),
    "C3: the store is rewritten too": (set(), FLOOR),
    "U1: a converter on every replay": (set(), ALL),
    "M1: the last turn is unpacked": ({"sent_once"}, ALL),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_it_is_found_and_gets_the_ledger(program, name):
    variant = VARIANTS[name]
    proof = prove(program(render(STORES["attribute"], variant), lines_for(variant)), STAND_INS)
    assert proof.before.is_broken
    assert (proof.rules, proof.outcome) == ({variant.rule}, ({"ledger"}, *OUTCOMES[name]))
