"""The string formats that are asserted, each as a regular expression written from its RFC."""

from functools import cache
from typing import NamedTuple

from structgen.automata import ANY_CHAR, ANY_TEXT, Term, intersection, repeat
from structgen.frontends.regex import is_valid_pattern, python_pattern


class Format(NamedTuple):
    pattern: str | None
    """None if no regular expression can say it."""
    generated: str | None = None
    """A part of the format that every common parser takes, and that cannot run on without end."""
    longest: int | None = None


_HEX = "[0-9A-Fa-f]"

# RFC 3339. There is no year 0.
_YEAR = "(?:[1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])"
_FOURTH = "(?:0[48]|[2468][048]|[13579][26])"
_MONTH_DAY = "(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
_DATE = f"(?:{_YEAR}-{_MONTH_DAY}|(?:[0-9]{{2}}{_FOURTH}|{_FOURTH}00)-02-29)"
_HOUR_MINUTE = "(?:[01][0-9]|2[0-3]):[0-5][0-9]"
_CLOCK = rf"{_HOUR_MINUTE}:[0-5][0-9](?:\.[0-9]+)?"
_OFFSET = f"(?:[Zz]|[+-]{_HOUR_MINUTE})"
_TIME = rf"(?:{_CLOCK}{_OFFSET}|23:59:60(?:\.[0-9]+)?(?:[Zz]|[+-]00:00))"
_SHORT_CLOCK = rf"{_HOUR_MINUTE}:[0-5][0-9](?:\.[0-9]{{1,6}})?"
_SHORT_OFFSET = f"(?:Z|[+-]{_HOUR_MINUTE})"


def _duration(number: str, fraction: str = "") -> str:
    """Units may be skipped, as in ISO 8601's PT1H30S."""

    def some_of(large: str, middle: str, small: str) -> str:
        first, second, third = (f"(?:{number}{unit})" for unit in (large, middle, small))
        return f"(?:{first}{second}?{third}?|{second}{third}?|{third})"

    time = f"(?:T{some_of('H', 'M', fraction + 'S')})"
    return f"P(?:{some_of('Y', 'M', 'D')}{time}?|{time}|{number}W)"


# RFC 3986, section 3.2.2.
_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])"
_IPV4 = rf"{_OCTET}(?:\.{_OCTET}){{3}}"


def _ipv6() -> str:
    group = f"{_HEX}{{1,4}}"
    last_two = f"(?:{group}:{group}|{_IPV4})"
    forms = [f"(?:{group}:){{6}}{last_two}"]
    for after in range(8):
        head = f"(?:(?:{group}:){{0,{6 - after}}}{group})?" if after < 7 else ""
        tail = f"(?:{group}:){{{after - 2}}}{last_two}" if after >= 2 else group * after
        forms.append(f"{head}::{tail}")
    return f"(?:{'|'.join(forms)})"


_IPV6 = _ipv6()

# RFC 1123 and RFC 5321.
_LABEL = "[A-Za-z0-9](?:[A-Za-z0-9-]{0,61}[A-Za-z0-9])?"
_MAIL_LABEL = "[A-Za-z0-9]+(?:-+[A-Za-z0-9]+)*"
_ATOM = "[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
_MAILBOX = rf'(?:{_ATOM}(?:\.{_ATOM})*|"(?:[ !#-\[\]-~]|\\[ -~])*")'
_EMAIL = rf"{_MAILBOX}@(?:{_MAIL_LABEL}(?:\.{_MAIL_LABEL})*|\[(?:{_IPV4}|IPv6:{_IPV6})\])"
_COMMON_EMAIL = rf"{_ATOM}(?:\.{_ATOM})*@(?:{_MAIL_LABEL}\.)+[A-Za-z]{{2,}}"

# RFC 3986, and RFC 3987's further characters.
_ESCAPE = f"%{_HEX}{{2}}"
_INTERNATIONAL = r"\u00a0-\ud7ff\uf900-\ufdcf\ufdf0-\uffef\U000e1000-\U000efffd" + "".join(
    rf"\U{plane:04x}0000-\U{plane:04x}fffd" for plane in range(1, 14)
)
_PRIVATE = r"\ue000-\uf8ff\U000f0000-\U000ffffd\U00100000-\U0010fffd"


def _uri(*, relative: bool, letters: str = "", private: str = "") -> str:
    def char(more: str) -> str:
        return rf"(?:[A-Za-z0-9._~!$&'()*+,;=\-{letters}{more}]|{_ESCAPE})"

    future = rf"[Vv]{_HEX}+\.[A-Za-z0-9._~!$&'()*+,;=:-]+"
    authority = rf"//(?:{char(':')}*@)?(?:\[(?:{_IPV6}|{future})\]|{char('')}*)(?::[0-9]*)?"
    segments = f"(?:/{char(':@/')}*)?"
    rootless = f"{char(':@')}{char(':@/')}*"
    rooted = f"{authority}{segments}|/(?:{rootless})?"
    start = f"[A-Za-z][A-Za-z0-9+.-]*:(?:{rooted}|{rootless})?"
    if relative:
        start = f"(?:{start}|{rooted}|{char('@')}+{segments})?"
    return rf"{start}(?:\?{char(':@/?' + private)}*)?(?:#{char(':@/?')}*)?"


# The URIs with a host that the WHATWG URL standard takes too. To it, a last label that begins with a digit is a number.
_PORT = "(?:[0-9]{1,4}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5])"
_HOST = rf"(?:(?:{_MAIL_LABEL}\.)*[A-Za-z](?:-*[A-Za-z0-9])*|{_IPV4}|\[{_IPV6}\])"
_URL_CHAR = "[A-Za-z0-9._~!$&'()*+,;=:%-]"
_HOST_URL = rf"[a-z][a-z0-9+.-]*://(?:{_URL_CHAR}+@)?{_HOST}(?::{_PORT})?(?:[/?#](?:{_URL_CHAR}|[@/?#])*)?"

# RFC 6570.
_VARIABLE_CHARS = f"(?:[A-Za-z0-9_]|{_ESCAPE})+"
_VARIABLE = rf"{_VARIABLE_CHARS}(?:\.{_VARIABLE_CHARS})*(?::[1-9][0-9]{{0,3}}|\*)?"
_TEMPLATE_TEXT = rf"[!#$&-;=?-\[\]_a-z~{_INTERNATIONAL}{_PRIVATE}]|{_ESCAPE}"
_URI_TEMPLATE = rf"(?:{_TEMPLATE_TEXT}|\{{[+#./;?&=,!@|]?{_VARIABLE}(?:,{_VARIABLE})*\}})*"

_JSON_POINTER = "(?:/(?:[^~]|~[01])*)?"


def _uuid(version: str, variant: str) -> Format:
    return Format(f"{_HEX}{{8}}-{_HEX}{{4}}-{version}{_HEX}{{3}}-{variant}{_HEX}{{3}}-{_HEX}{{12}}")


FORMATS = {
    "date": Format(_DATE),
    "time": Format(_TIME, _SHORT_CLOCK + _SHORT_OFFSET),
    "date-time": Format(f"{_DATE}[Tt]{_TIME}", f"{_DATE}T{_SHORT_CLOCK}{_SHORT_OFFSET}"),
    "iso-time": Format(f"{_CLOCK}{_OFFSET}?", f"{_SHORT_CLOCK}{_SHORT_OFFSET}?"),
    "iso-date-time": Format(f"{_DATE}[Tt]{_CLOCK}{_OFFSET}?", f"{_DATE}T{_SHORT_CLOCK}{_SHORT_OFFSET}?"),
    "date-time-local": Format(f"{_DATE}[Tt]{_CLOCK}", f"{_DATE}T{_SHORT_CLOCK}"),
    "duration": Format(_duration("[0-9]+"), _duration("[0-9]{1,6}")),
    "iso-duration": Format("-?" + _duration("[0-9]{1,6}", r"(?:\.[0-9]{1,6})?")),
    "email": Format(_EMAIL, _COMMON_EMAIL),
    "hostname": Format(rf"{_LABEL}(?:\.{_LABEL})*", longest=253),
    "ipv4": Format(_IPV4),
    "ipv6": Format(_IPV6),
    "ipvanyaddress": Format(f"{_IPV4}|{_IPV6}"),
    "uuid": _uuid(_HEX, _HEX),
    **{f"uuid{version}": _uuid(version, "[89ABab]") for version in "1345678"},
    "uri": Format(_uri(relative=False)),
    "uri-reference": Format(_uri(relative=True)),
    "iri": Format(_uri(relative=False, letters=_INTERNATIONAL, private=_PRIVATE)),
    "iri-reference": Format(_uri(relative=True, letters=_INTERNATIONAL, private=_PRIVATE)),
    "host-url": Format(_HOST_URL),
    "uri-template": Format(_URI_TEMPLATE),
    "json-pointer": Format(_JSON_POINTER),
    "relative-json-pointer": Format(f"(?:0|[1-9][0-9]*)(?:#|{_JSON_POINTER})"),
    "regex": Format(None),
}


@cache
def format_term(name: str, generation: bool = False) -> Term:
    """The strings of a format, or all strings for one that is checked on closing."""
    known = FORMATS[name]
    if known.pattern is None:
        return ANY_TEXT
    term = python_pattern(known.generated if generation and known.generated else known.pattern)
    return term if known.longest is None else intersection(term, repeat(ANY_CHAR, 0, known.longest))


def has_format(text: str, name: str) -> bool:
    return is_valid_pattern(text) if name == "regex" else format_term(name).matches(text)
