"""The TUI's table of zones, on an imported trace whose lengths are known."""

import json


def test_the_table_and_the_way_to_the_slow_instances(terminal):
    events = [{"ph": "X", "name": "update", "pid": 1, "tid": 1, "ts": 100_000 * index, "dur": 1000}
              for index in range(199)]
    events += [{"ph": "X", "name": "update", "pid": 1, "tid": 1, "ts": 20_000_000, "dur": 50_000},
               {"ph": "X", "name": "load", "pid": 1, "tid": 1, "ts": 20_001_000, "dur": 40_000}]
    (terminal.folder / "trace.json").write_text(json.dumps({"traceEvents": events}))
    terminal.start("report", "--view", "zones", "trace.json")
    terminal.expect(r"200 +249 ms +1\.00 ms +1\.00 ms +50\.0 ms ▸ update\n +1 +40\.0 ms .* ▸ load",
                    r"1\.00 ms █ +▂ 50\.0 ms")
    terminal.press("Enter").expect(r"▾ update\n +50\.0 ms .*at 20\.0 s")
    terminal.press("Down", "Enter").expect(r"--time 20s-20\.05s", "▏load")
    terminal.press("u", "9", "Home", "F").expect("--zone update --slower-than p99", r"100% +50\.0 ms", "▏load")
    terminal.quit()
