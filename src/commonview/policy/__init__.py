"""Which rows and columns of a user's tables are used, and how rows pair up.

Files and DataFrames go through the same rules. What the user states is obeyed. Anything else is
certain from the values, with a name as supporting evidence at most, or it is an error.
"""
