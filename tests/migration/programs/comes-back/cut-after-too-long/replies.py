LIMIT = 200_000


def reply(exchange):
    if exchange.input_tokens > LIMIT:
        return {
            "status": 400,
            "message": f"prompt is too long: {exchange.input_tokens} tokens > {LIMIT} maximum",
        }
