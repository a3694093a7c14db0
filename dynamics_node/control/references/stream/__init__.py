"""Streamed joint targets as a reference source.

``chunk`` checks a message, ``sender_clock`` tells when it was meant for, ``timeline`` joins its
points to the others, ``playout`` smooths that, and ``limiter`` follows it within ``bounds``.
"""
