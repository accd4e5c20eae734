"""What may be shown: the marks, what they reach, and the taking out of their values.

`resolving.policy_of` says what a table may show, and `redaction` applies that. Every writer takes
only the types in `redacted`, which nothing outside this package makes.
"""
