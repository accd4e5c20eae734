"""What text looks like whose UTF-8 was read as Latin-1 or Windows-1252, or lost characters."""

# What the bytes that go on a character are read as. Real text has some of them after an accent.
_CLOSING = (
    "\u00a0\u00a9\u00ab\u00ad\u00ae\u00b4\u00b7\u00bb"
    "\u2013\u2014\u2018\u2019\u201c\u201d\u2026\u203a\u2122"
)
_TAIL = f"[\\u0080-\\u00bf{bytes(range(0x80, 0xA0)).decode('cp1252', 'ignore')}]"
_TRIPLE = f"[à-ï]{_TAIL}{_TAIL}"

GARBLED = "|".join(
    [
        "\ufffd",
        r"[Â-ô][\u0080-\u009f]",
        # Western letters. A Portuguese word in capitals may end in Ã, before a closing mark.
        f"Ã(?:(?![{_CLOSING}]){_TAIL}|(?<![A-ZÇ]Ã){_TAIL}|{_TAIL}[A-Za-z])",
        "Â[\u00a0-\u00bf]",
        # Those of eastern Europe and Turkey, within a word in small letters.
        f"[ÄÅÈ](?:(?<=[a-z].){_TAIL}|(?![{_CLOSING}]){_TAIL}[a-z])",
        # Punctuation, signs, Vietnamese, emoji, and the marks of byte order and of a loss.
        f"â[€‚„†ˆ‰–—˜™šœ]{_TAIL}|á[º»]{_TAIL}|ðŸ{_TAIL}{_TAIL}|ï»¿|ï¿½",  # noqa: RUF001
        # Any other script, by two characters in a row.
        f"[Î-Û]{_TAIL}[Î-Û]{_TAIL}|{_TRIPLE}{_TRIPLE}",
    ]
)
