"""Streamed joint targets as a reference source.

``chunk`` checks a message, ``sender_clock`` tells when it was meant for, ``playout`` makes a smooth
signal of such messages, and ``limiter`` follows that signal within what ``bounds`` allows.
"""
