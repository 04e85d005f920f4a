"""Uploading, listing, merging and removing profiles."""

import gzip
import json
import re
import shutil
import subprocess

import pytest

from support.contents import chunks, unpack
from support.harness import Sear, compile_program, parse_folded
from support.recording import wait_until, workload
from support.service import FOLDED, Server

AWKWARD = "<b>'x'\"; DROP TABLE profiles; -- ../%2e é&a=b#?"


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    sear = Sear(tmp_path_factory.mktemp("recording"))
    sear("record", "--label", "build=7", "--", "timeout", "0.3", compile_program("server/programs/encoder.c"),
         status=124)
    return sear.folder / "profile.sear"


def data(server, stored):
    return server.request("GET", f"/api/v1/profiles/{stored['id']}/data").body


def test_formats_arrive_whole(sear, server, recording):
    for name in ("sear", "folded", "pprof", "speedscope", "firefox", "chrome", "callgrind", "csv"):
        sear("convert", recording, "--to", name, "-o", "file")
        stored = server.upload(gzip.compress((sear.folder / "file").read_bytes()))
        assert stored["format"] == name
        assert parse_folded(server.folded(f"/profiles/{stored['id']}/data")) == sear.folded("file")


def test_a_recording_tells_its_own_facts(sear, server, recording):
    stored, report = server.upload(recording.read_bytes(), label="team=video", source="true"), sear.report(recording)
    assert (stored["service"], stored["metric"], stored["cpu_ns"]) == ("timeout", "cpu", report["total"])
    assert stored["labels"] == {"team": "video", "build": "7", "host": stored["host"]}
    assert stored["duration_ms"] >= 300 and stored["time_ms"] < stored["uploaded_ms"] - 300
    assert data(server, stored) == recording.read_bytes()
    cut = server.upload(recording.read_bytes()[:-30])
    assert "cut short" in cut["warnings"][0]


def test_sear_upload_gives_links_and_leaves_source_out(sear, server, recording):
    (sear.folder / "a.folded").write_bytes(FOLDED)
    links = server.command("upload", recording, "a.folded", "--service", "s").stdout.split()
    assert links == server.command("upload", recording, "a.folded", "--service", "s").stdout.split()
    assert {each["url"] for each in server.profiles()} == set(links) and len(links) == 2
    assert b"profile-data" in server.request("GET", links[0].removeprefix(server.url)).body

    for link, has_source in [(links[0], False), (server.command("upload", recording, "--source").stdout.strip(), True)]:
        content = data(server, {"id": link.rsplit("/", 1)[1]})
        assert (b"sink ^= i" in unpack(content)) == has_source
        (sear.folder / "back.sear").write_bytes(content)
        assert sear.folded("back.sear") == sear.folded(recording)


def test_the_server_keeps_source_only_when_told(sear, server, recording):
    whole = recording.read_bytes()
    cut_before_its_entry = whole[:next(chunk.offset for chunk in chunks(whole) if chunk.type == 21)]
    assert b"sink ^= i" in unpack(cut_before_its_entry)
    form = b'--B\r\nContent-Disposition: form-data; name="file"\r\n\r\n' + whole + b"\r\n--B--\r\n"
    ways = [(whole, {}), (gzip.compress(whole), {}), (whole, {"format": "sear"}), (cut_before_its_entry, {}),
            (form, {"headers": {"Content-Type": "multipart/form-data; boundary=B"}}),
            (whole, {"token": server.command("agent", "new", "a").stdout.strip()})]
    for content, options in ways:
        for choice in [{}, {"source": "false"}, {"source": "true"}]:
            stored = data(server, server.upload(content, **options, **choice))
            assert (b"sink ^= i" in unpack(stored)) == (choice == {"source": "true"}), (options, choice)
    (sear.folder / "back.sear").write_bytes(data(server, server.upload(whole)))
    assert sear.folded("back.sear") == sear.folded(recording)
    assert server.request("POST", "/api/v1/profiles", whole, source="yes").status == 400


@pytest.mark.parametrize("arguments", [["--data-binary", "@a.folded"], ["-F", "file=@a.folded"],
                                       ["-X", "POST", "-T", "a.folded", "-H", "Transfer-Encoding: chunked"]])
def test_curl(sear, server, arguments):
    (sear.folder / "a.folded").write_bytes(FOLDED * 1000)
    subprocess.run(["curl", "-fsS", "--noproxy", "*", "-H", f"Authorization: Bearer {server.token}", *arguments,
                    f"{server.url}/api/v1/profiles"], cwd=sear.folder, check=True, capture_output=True)
    assert server.folded() == "main;encode;transform 70000\nmain;parse 30000\n"


def test_lists_pages_ranges_and_shares(server):
    for hour in range(1, 6):
        server.upload(f"main;a {hour}\nmain;b{hour % 2} 10\n", service="web", time=f"2020-01-01T0{hour}:00:00Z",
                      label=f"odd={hour % 2}")
    server.upload(service="db")
    assert server.api("GET", "/services")["services"] == ["db", "web"]
    totals, page = [], {"next": ""}
    while "next" in page:
        page = server.api("GET", "/profiles", service="web", limit=2, cursor=page["next"])
        totals += [each["total"] for each in page["profiles"]]
    assert totals == [15, 14, 13, 12, 11]
    assert [each["service"] for each in server.profiles(**{"from": "-1h"})] == ["db"]
    assert server.folded(label="odd=1") == "main;a 9\nmain;b1 30\n"
    assert server.folded(**{"from": "2020-01-01T03:00:00+01:00", "to": "2020-01-01T04:00:00Z"}) == \
        "main;a 5\nmain;b0 10\nmain;b1 10\n"
    points = server.api("GET", "/function", name="b0", service="web")["points"]
    assert [(each["self"], each["whole"]) for each in points] == [(0, 15), (10, 14), (0, 13), (10, 12), (0, 11)]
    assert "parse" in str(server.request("GET", "/api/v1/function", name="prase").json)
    assert sum(each["profiles"] for each in server.api("GET", "/series", points=3)["points"]) == 6


def test_a_range_has_the_totals_of_its_parts(sear, server, recording):
    sear("record", "--", workload(), "sleep", "1", status=None)
    files = [recording, sear.folder / "profile.sear", recording]
    for file in files:
        server.upload(file.read_bytes())
    for metric in ("cpu", "wait"):
        assert parse_folded(server.folded(metric=metric)) == sear.folded(*files, "--metric", metric)
    (sear.folder / "merged.sear").write_bytes(server.request("GET", "/api/v1/merged").body)
    assert sear.report("merged.sear")["quality"]["complete"] == sear.report(*files)["quality"]["complete"]


def test_a_range_keeps_the_time_of_zones(server):
    events = [{"ph": "X", "name": name, "pid": 1, "tid": 1, "ts": 10, "dur": length}
              for name, length in [("a", 5), ("b", 2)]]
    for _ in range(3):
        server.upload(json.dumps(events))
    assert parse_folded(server.folded(metric="zone")) == {("a",): 9000, ("a", "b"): 6000}


def test_every_export(sear, server):
    server.upload()
    server.upload()
    for name in ("sear", "folded", "pprof", "speedscope", "firefox", "chrome", "callgrind", "csv"):
        (sear.folder / "file").write_bytes(server.request("GET", "/api/v1/merged", format=name).body)
        leaves = {stack[-1]: value for stack, value in sear.folded("file").items()}
        assert leaves == {"parse": 60, "transform": 140}, name
    assert server.api("GET", "/merged", format="json")["total"] == 200
    assert b"<svg" in server.request("GET", "/api/v1/merged", format="svg").body


def test_names_stay_text(server):
    stored = server.upload(service=AWKWARD, name=AWKWARD, label=f"a b={AWKWARD}")
    assert (stored["service"], stored["labels"]) == (AWKWARD, {"a b": AWKWARD})
    assert len(server.profiles(service=AWKWARD, label=f"a b={AWKWARD}")) == 1
    assert server.profiles(service="' OR '1'='1") == server.profiles(service="%") == []
    assert "DROP" not in str(server.request("GET", "/api/v1/merged").headers) + str(server.blobs())
    assert b"<b>" not in server.request("GET", f"/profiles/{stored['id']}").body
    assert b"</script><b>" not in server.request("GET", "/merged", headers={"Accept": "text/html"},
                                                 to="</script><b>").body

    server.command("agent", "new", AWKWARD)
    server.command("schedule", "new", AWKWARD, "--agent", AWKWARD, "--process", AWKWARD, "--every", "1h", "--for", "1s")
    assert server.command("schedule", "list").stdout.count(AWKWARD) == 3
    server.command("schedule", "delete", AWKWARD)
    server.command("agent", "revoke", AWKWARD)
    assert "revoked" in server.command("agent", "list").stdout


def test_an_upload_cannot_have_the_server_read_its_files(sear, server):
    """The profile has only addresses, and the path of a program that is on the server's disk."""
    program = shutil.copy(compile_program("server/programs/encoder.c"), sear.folder)
    symbols = subprocess.run(["nm", program], check=True, capture_output=True, text=True).stdout
    address = int(re.search(r"(\w+) t transform_block", symbols)[1], 16)
    segment = re.search(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E",
                        subprocess.check_output(["readelf", "-lW", program], text=True))
    offset, start, size = (int(field, 16) for field in segment.groups())
    words = [0, 3, 0, 10000, 0, 5, 1, address + 1, 0, 1, 0]
    content = b"".join(word.to_bytes(8, "little") for word in words)
    content += f"{start:x}-{start + (size + 4095) // 4096 * 4096:x} r-xp {offset:08x} 00:00 0 {program}\n".encode()
    (sear.folder / "cpu.prof").write_bytes(content)
    server.command("upload", "cpu.prof", "--service", "named here")
    server.upload(content, service="named there")
    assert "transform_block" in server.folded(service="named here")
    assert server.folded(service="named there").startswith("encoder+0x")


def test_deletion_and_retention_free_the_disk(sear):
    with Server(sear) as server:
        first, size = server.upload(), server.upload()["bytes"]
        server.api("DELETE", f"/profiles/{first['id']}")
        wait_until(lambda: len(server.blobs()) == 1, "the blob to go")
    with Server(sear, "--keep-bytes", size * 3) as server:
        ids = [server.upload()["id"] for _ in range(6)]
        wait_until(lambda: len(server.blobs()) == 3, "the limit on bytes")
        assert {each["id"] for each in server.profiles()} == set(ids[3:])
    with Server(sear, "--keep-for", "100ms") as server:
        wait_until(lambda: not server.blobs(), "the limit on age")
        assert server.profiles() == server.api("GET", "/services")["services"] == []


def test_a_missing_blob_is_an_error_and_not_a_smaller_sum(server):
    server.upload()
    server.upload()
    server.blobs()[0].unlink()
    assert server.request("GET", "/api/v1/merged").status == 500


def test_metrics(server):
    size = server.upload()["bytes"]
    lines = server.request("GET", "/metrics").body.decode().splitlines()
    assert all(re.fullmatch(r'# (HELP|TYPE) \w+ .+|\w+(\{(\w+="[^"]*",?)+\})? [\d.]+', line) for line in lines)
    assert {"sear_profiles 1", f"sear_profile_bytes {size}", "sear_uploads_total 1",
            'sear_request_duration_seconds_count{method="POST",route="/api/v1/profiles",status="201"} 1'} <= set(lines)
