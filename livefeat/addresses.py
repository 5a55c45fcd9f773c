"""Stream addresses as they may be shown and stored.

Cameras take passwords in the path and the query as well as before the host, so only the scheme, host and port are kept.
Where it is not certain which part is the host, that goes too.
"""

import os
import re
from collections.abc import Sequence

_SCHEME = r"[a-z][a-z0-9+]+(?=://)|rtsps?|https?"
# From the scheme to the last "@" if there is one, since a password may hold any character, and on to the word's end.
# One slash will do after the schemes of streams: a Path drops the second.
_IN_TEXT = re.compile(rf"(?i)\b(?:{_SCHEME}):/+(?:.*@)?\S*?(?=[:,;']?(?:\s|$))")
_PARTS = re.compile(rf"(?is)\s*(?P<scheme>{_SCHEME}):/+(?P<rest>.*)")
_HOST = re.compile(r"(?:[^/?#]*@)?(?P<host>(?:[\w.-]+|\[[\da-fA-F:.]+\])(?::\d+)?)(?:[/?#][^@]*)?")
_ADDRESS_LIKE = re.compile(
    r"""(?isx)
    .*://                                       # any scheme
    | \W*(?:rt[stmp]{2,3}|ht{1,3}ps?)[:;/\\]    # a scheme with the wrong marks after it
    | (?![a-z]:[/\\]).*:.*@                     # user:password@, but not after a drive letter
    | .*\?.*=                                   # a query
    | [\d.]{7,}(?::\d+)?/                       # a numeric host
    """
)


def looks_like_address(word: str) -> bool:
    """Whether it was meant as an address, however it is mistyped. The name of a file that exists never is."""
    return bool(_ADDRESS_LIKE.match(word)) and not os.path.lexists(word)


def public_name(address: str) -> str:
    """What may be shown of one whole address."""
    parts = _PARTS.fullmatch(address)
    if not parts:
        return "<address>"
    plain = _HOST.fullmatch(parts["rest"])
    return f"{parts['scheme']}://{plain['host'] if plain else '...'}"


def without_secrets(text: str) -> str:
    """The text with each well-formed address cut down to its public name."""
    return _IN_TEXT.sub(lambda address: public_name(address[0]), text)


def hide_addresses(text: str, arguments: Sequence[str]) -> str:
    """`without_secrets` for a message about a command, whose arguments tell where a mistyped address starts and ends.

    A shell splits an unquoted address at its spaces, so later words that look like its remainder go too.
    """
    after_address = False
    for argument in arguments:
        word = argument.partition("=")[2] if argument.startswith("-") else argument
        if looks_like_address(word):
            after_address, name = True, public_name(word)
        elif after_address and re.search("[@&=]", word) and not os.path.lexists(word):
            name = "..."
        else:
            continue
        for spelling in (repr(word)[1:-1], word, os.path.normpath(word)):
            text = text.replace(spelling, name)
    return without_secrets(text)
