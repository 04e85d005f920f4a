"""Uploads as multipart/form-data."""

import random
import subprocess

import pytest

from support.service import FOLDED, Server

FORM = "multipart/form-data; boundary=B"
END = b"--B--\r\n"

# The server hands a form to libmicrohttpd in pieces of this size.
PIECE = 16 << 10


def part(content, headers=b'Content-Disposition: form-data; name="file"; filename="a.folded"\r\n'):
    return b"--B\r\n" + headers + b"\r\n" + content + b"\r\n"


def post(server, body, content_type=FORM, **parameters):
    return server.request("POST", "/api/v1/profiles", body, headers={"Content-Type": content_type}, **parameters)


def stored(server, reply):
    assert reply.status == 201, reply.body
    return server.folded(id=reply.json["id"]).encode()


@pytest.fixture
def expected(server):
    """What FOLDED gives without a form."""
    return server.folded(id=server.upload(FOLDED)["id"]).encode()


def test_the_ways_that_clients_write_a_form(server, expected):
    whole = part(FOLDED) + END
    for body, content_type in [
        (whole, FORM),
        (whole, 'multipart/form-data; boundary="B"'),
        (whole.replace(b"--B", b"--BB"), "multipart/form-data;Boundary=BB"),
        (whole, "multipart/form-data; charset=UTF-8; boundary=B"),
        (whole, "multipart/form-data; boundary=B; charset=UTF-8"),
        (whole, 'multipart/form-data; boundary="B" ; charset=UTF-8'),
        (whole.replace(b"--B", b"--" + b"-" * 70), "multipart/form-data; boundary=" + "-" * 70),
        (whole.rstrip(), FORM),
        (whole + b"\r\n\r\n", FORM),
        (part(FOLDED, b"") + END, FORM),
        (part(FOLDED, b"content-disposition: form-data; name=file\r\nContent-Type: text/plain\r\n") + END, FORM),
        (iter(whole[at:at + 1] for at in range(len(whole))), FORM),
    ]:
        assert stored(server, post(server, body, content_type)) == expected, (body, content_type)


def test_the_files_name_is_the_title_unless_the_url_has_one(server):
    named = b'Content-Disposition: form-data; name="file"; filename="%s"\r\n'
    for headers, parameters, title in [
        (named % "é 1.folded".encode(), {}, "é 1.folded"),
        (named % b"a\x1bb\xff", {}, "a b "),
        (named % (b"n" * 500), {}, "n" * 128),
        (named % b"a.folded", {"name": "given"}, "given"),
        (named % b"", {}, "upload"),
        (b'Content-Disposition: form-data; name="file"\r\n', {}, "upload"),
    ]:
        assert post(server, part(FOLDED, headers) + END, **parameters).json["title"] == title


def test_the_end_may_lie_anywhere_in_a_piece(server):
    for size in range(2 * PIECE - 12, 2 * PIECE + 12):
        content = FOLDED.ljust(size - len(part(b"") + END) - len(b"last 1"), b"\n") + b"last 1"
        assert b"last 1\n" in stored(server, post(server, part(content) + END)), size


def test_a_large_binary_file_arrives_byte_for_byte(sear, server):
    generator = random.Random(1)
    (sear.folder / "a.folded").write_text("".join(f"main;f{generator.randbytes(100).hex()} 1\n" for _ in range(20_000)))
    sear("convert", "a.folded", "-o", "a.sear")
    subprocess.run(["curl", "-fsS", "--noproxy", "*", "-H", f"Authorization: Bearer {server.token}", "-F",
                    "file=@a.sear", f"{server.url}/api/v1/profiles"], cwd=sear.folder, check=True, capture_output=True)
    original = (sear.folder / "a.sear").read_bytes()
    assert len(original) > 100 * PIECE and [blob.read_bytes() for blob in server.blobs()] == [original]


def test_a_line_that_nearly_is_the_boundary_is_content(server):
    content = b"main 1\r\n--C 2\r\n-B 3\r\n--; 4"
    assert stored(server, post(server, part(content) + END)) == \
        server.folded(id=server.upload(content)["id"]).encode() != b""


def test_refused(server):
    one, field = part(FOLDED), part(b"web", b'Content-Disposition: form-data; name="service"\r\n')
    for body, content_type in [
        (one + field + END, FORM),
        (field + one + END, FORM),
        (part(b"") + one + END, FORM),
        (one + part(b"") + END, FORM),
        (END, FORM),
        (b"", FORM),
        (FOLDED, FORM),
        *((cut, FORM) for cut in [one[:20], one[:-10], one, one + b"--B", one + b"--B-", one + b"--B\r\n"]),
        (part(FOLDED, b"Header: " + b"x" * 2 * PIECE + b"\r\n") + END, FORM),
        (part(FOLDED, b"Header: x\r\n" * PIECE) + END, FORM),
        (b"-" * 2 * PIECE + b"\r\n" + one + END, FORM),
        *((one + END, "multipart/form-data" + rest)
          for rest in ["", "; boundary=", "; boundary=C", '; boundary="', '; boundary=""', "; boundary=" + "B" * 9000]),
    ]:
        reply = post(server, body, content_type)
        assert (reply.status, reply.json["error"]) == (400, "a form must have one part, the file"), body[:200]
    reply = post(server, part(b"") + END)
    assert reply.status == 400 and "empty" in reply.json["error"]
    assert server.profiles() == []


def test_the_limit_counts_the_whole_form(sear):
    with Server(sear, "--max-upload", "100k") as server:
        largest = part(FOLDED.ljust((100 << 10) - len(part(b"") + END), b"\n")) + END
        assert post(server, largest).status == 201
        for body in (largest + b"\n", iter([largest, b"\n"])):
            reply = post(server, body)
            assert reply.status == 413 and "--max-upload" in reply.json["advice"]
