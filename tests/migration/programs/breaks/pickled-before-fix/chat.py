class Chat:
    def __init__(self):
        self.history = []

    def ask(self, client, model, text):
        self.history.append({"role": "user", "content": text})
        r = client.messages.create(
            model=model, max_tokens=500, system=f"Asked: {text}", messages=self.history
        )
        self.history.append({"role": "assistant", "content": r.content})
