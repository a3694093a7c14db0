"""Results for people to read: tables for the terminal, and self-contained HTML pages with plots.

``table`` and ``page`` are the building blocks. Each other module presents one kind of result.
"""
