"""Stream addresses as they may be shown and stored."""

import re

# From the scheme to the last "@" if there is one, since a password may hold any character, and on to the word's end.
# One slash will do after the schemes of streams: a Path drops the second.
_ADDRESS = re.compile(
    r"(?i)\b(?P<scheme>[a-z][a-z0-9+]+(?=://)|rtsps?|https?):/+(?P<rest>(?:.*@)?\S*?)(?=[:,;']?(?:\s|$))"
)
_HOST = re.compile(r"(?:[^/?#]*@)?(?P<host>(?:[\w.-]+|\[[\da-fA-F:.]+\])(?::\d+)?)(?:[/?#][^@]*)?")


def without_secrets(text: str) -> str:
    """The text with each address cut down to its scheme, host and port.

    Cameras take passwords in the path and the query as well as before the host, so all of those go. Where it is not
    certain which part is the host, that goes too.
    """

    def cut(address: re.Match[str]) -> str:
        plain = _HOST.fullmatch(address["rest"])
        return f"{address['scheme']}://{plain['host'] if plain else '...'}"

    return _ADDRESS.sub(cut, text)
