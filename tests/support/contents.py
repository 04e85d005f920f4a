"""What is in the bytes of a file that sear wrote."""

import base64
import gzip
import re
import struct
import subprocess
from collections import namedtuple

MAGIC = b"\x89SEAR\r\n\x1a"
LOCATIONS = 6

Chunk = namedtuple("Chunk", "offset type payload")


def chunks(content):
    offset = 12
    while offset + 20 <= len(content):
        kind, _, compression, size = struct.unpack_from("<HBBI", content, offset)
        payload = content[offset + 20:offset + 20 + size]
        if compression:
            payload = subprocess.run(["zstd", "-dc"], input=payload, capture_output=True, check=True).stdout
        yield Chunk(offset, kind, payload)
        offset += 20 + size


def embedded_profiles(page):
    """The .sear files in a page, its own first."""
    def pieces(name):
        return [base64.b64decode(text) for text in re.findall(b'class="%s" type="text/plain">([^<]*)' % name, page)]

    return [gzip.decompress(each) for each in [b"".join(pieces(b"profile-data")), *pieces(b"run-data")]]


def unpack(content):
    """With nothing left compressed or encoded."""
    if content.startswith(b"\x1f\x8b"):
        return gzip.decompress(content)
    if content.startswith(MAGIC):
        return b"".join(chunk.payload for chunk in chunks(content))
    if b'class="profile-data"' in content:
        return content + b"".join(map(unpack, embedded_profiles(content)))
    return content


def varints(payload):
    number = shift = 0
    for byte in payload:
        number, shift = number | (byte & 127) << shift, shift + 7
        if byte < 128:
            yield number
            number = shift = 0


def addresses(content):
    """Of a .sear file's locations."""
    for chunk in chunks(content):
        if chunk.type == LOCATIONS:
            _, count, _, *column = varints(chunk.payload)
            address = 0
            for zigzag in column[:count]:
                address = (address + (zigzag >> 1 ^ -(zigzag & 1))) % 2**64
                yield address


def module_offsets(sear, module):
    """(offset, function) in a module of the last recording, as callgrind's format lists them."""
    found, names, current = set(), {}, {}
    for line in sear("convert", "--to", "callgrind").stdout.splitlines():
        if match := re.fullmatch(r"(c?)(ob|fn)=\((\d+)\) ?(.*)", line):
            name = names.setdefault((match[2], match[3]), match[4])
            current[match[1] + match[2]] = name
        elif line.startswith("0x") and current.get("ob") == module:
            found.add((int(line.split()[0], 16), current["fn"]))
    return found
