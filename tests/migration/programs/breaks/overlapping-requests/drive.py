from concurrent.futures import ThreadPoolExecutor

from app import app

app.logger.disabled = True


def post(q):
    return app.test_client().post("/chat/ann", data={"q": q}).status_code


# The second question is sent twice, as by a double click.
with ThreadPoolExecutor() as pool:
    print([post("hi"), *pool.map(post, ["pay", "pay"]), post("a"), post("b"), post("c")])
