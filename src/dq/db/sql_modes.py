"""sqlglot's MySQL, under each `sql_mode` that changes how quotes are read."""

from sqlglot.dialects.mysql import MySQL


class AnsiQuotes(MySQL):
    class Tokenizer(MySQL.Tokenizer):
        QUOTES = ["'"]  # noqa: RUF012
        IDENTIFIERS = ["`", '"']  # noqa: RUF012


class NoBackslashEscapes(MySQL):
    class Tokenizer(MySQL.Tokenizer):
        STRING_ESCAPES = ["'", '"']  # noqa: RUF012


class AnsiQuotesNoBackslashEscapes(MySQL):
    class Tokenizer(AnsiQuotes.Tokenizer):
        STRING_ESCAPES = ["'"]  # noqa: RUF012


MODES: dict[tuple[bool, bool], type[MySQL]] = {
    (False, True): MySQL,
    (True, True): AnsiQuotes,
    (False, False): NoBackslashEscapes,
    (True, False): AnsiQuotesNoBackslashEscapes,
}
"""By whether double quotes hold names, and whether a backslash escapes."""
