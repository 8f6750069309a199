import os

import requests


class Base:
    def __init__(self):
        self.root = os.environ["ANTHROPIC_BASE_URL"]
        self.http = requests.Session()
        self.http.headers.update(
            {"x-api-key": os.environ["ANTHROPIC_API_KEY"], "anthropic-version": "2023-06-01"}
        )
