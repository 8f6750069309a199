"""Keeps a Claude conversation append-only, so that earlier thinking stays valid.

`appendonly fix` copied these files here. They need the `anthropic` package, and for
a lasting store also `cryptography`.
"""
