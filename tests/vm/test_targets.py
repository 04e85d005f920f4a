"""The whole machine, cgroups, and what each setting of the kernel allows."""

import pytest

from support.recording import MS, PERF_ENGINES, time_under, workload

# `sh tell NAME STEP N` has a serving workload do one step.
TELL = 'echo "$2 $3" > /run/$1.in; [ "$2" = exit ] || read -r reply < /run/$1.out'


def is_about_400_ms(sampled):
    """While a busy host keeps the guest waiting, the guest's clocks run on, and it takes no samples."""
    return 50 * MS < sampled < 520 * MS


def run(guest, script):
    """In the script, `serve NAME [CGROUP]` starts a serving workload."""
    (guest.folder / "tell").write_text(TELL)
    guest(f"""
        serve() {{
            rm -f /run/$1.in /run/$1.out
            mkfifo /run/$1.in /run/$1.out
            sh -c "${{2:+echo 0 > $2/cgroup.procs;}} exec {workload()} serve 0" <>/run/$1.in 1<>/run/$1.out &
            sh tell $1 sleep 0
        }}
        {script}
    """)


@pytest.mark.parametrize("engine", PERF_ENGINES)
def test_the_whole_machine(guest, sear, engine):
    run(guest, f"""
        serve old
        sear record --engine {engine} -a -F 199 -- sh -c 'sh tell old first 400; {workload()} second 400; sleep 1'
        sh tell old exit 0
    """)
    stacks = sear.folded()
    for name in ("first", "second"):
        whole = {frames: value for frames, value in stacks.items() if frames[:2] == ("workload", "_start")}
        assert is_about_400_ms(time_under(whole, name))
    assert not any(frames[0].startswith("swapper") or "do_idle" in frames for frames in stacks)


@pytest.mark.parametrize("engine", PERF_ENGINES)
def test_a_cgroup_with_its_children_and_newcomers(guest, sear, engine):
    run(guest, f"""
        group=/sys/fs/cgroup/service-{engine}
        mkdir -p $group/child
        serve inside $group/child
        serve outside
        serve newcomer
        sear record --engine {engine} --cgroup service-{engine} -F 199 -- sh -c "
            sh tell inside first 400; sh tell outside second 200
            echo $! > $group/cgroup.procs; sh tell newcomer third 400"
        for name in inside outside newcomer; do sh tell $name exit 0; done
    """)
    stacks = sear.folded()
    assert is_about_400_ms(time_under(stacks, "first"))
    assert is_about_400_ms(time_under(stacks, "third"))
    assert time_under(stacks, "second") == 0


def test_removing_the_cgroup_ends_the_recording(guest, sear):
    guest("""
        mkdir /sys/fs/cgroup/brief
        timeout 60 sear record --cgroup /sys/fs/cgroup/brief &
        until [ -e profile.sear ]; do kill -0 $!; sleep 0.2; done
        rmdir /sys/fs/cgroup/brief
        wait $!
    """)
    assert sear.report()["quality"]["finished"]


@pytest.mark.parametrize("paranoid, whole, sees_kernel",
                         [(-1, True, True), (0, True, True), (1, False, True), (2, False, False)])
def test_what_an_ordinary_user_gets(guest, sear, paranoid, whole, sees_kernel):
    guest(f"echo {paranoid} > /proc/sys/kernel/perf_event_paranoid")
    result = guest("as_user sear record --engine perf -o all.sear -F 99 -a -d 100ms", status=0 if whole else 1)
    assert whole or "perf_event_paranoid" in result.stderr

    guest(f"as_user sear record --engine perf -F 199 ./{sear.copy_in(workload()).name} read 500")
    stacks = sear.folded()
    assert sear.report()["quality"]["kernel"] == sees_kernel
    assert time_under(stacks, "read_zeros" if sees_kernel else "[unsampled]") > (60 if sees_kernel else 350) * MS


def test_perf_events_are_denied_by_default(guest):
    errors = guest("as_user sear record --engine perf true", status=125).stderr
    assert "cannot open perf events" in errors and "perf_event_paranoid" in errors
    assert not list(guest.folder.iterdir())


def test_attaching_to_ones_own_process_under_yama(guest, sear):
    program = sear.copy_in(workload()).name
    guest(f"""
        echo 2 > /proc/sys/kernel/perf_event_paranoid
        echo 2 > /proc/sys/kernel/yama/ptrace_scope
        as_user sh -c './{program} first 60000 & sleep 0.5
                       sear record -F 199 -p $! -d 1s; status=$?; kill $!; exit $status'
    """)
    assert time_under(sear.folded(), "first") > 200 * MS


def test_the_kernels_limit_on_the_rate(guest):
    errors = guest("""
        limit=/proc/sys/kernel/perf_event_max_sample_rate
        before=$(cat $limit)
        echo 250 > $limit
        sear record true || true
        echo $before > $limit
    """).stderr
    assert "at most 250 samples a second" in errors and "wrote profile.sear" in errors


def test_a_tracepoint_as_an_event(guest, sear):
    guest(f"sear record -F 99 -e syscalls:sys_enter_madvise/period=1/ {workload()} touch 1 touch 1 touch 1")
    assert time_under(sear.folded(), "touch_pages") == 3


def test_a_full_disk(guest):
    result = guest(f"""
        mkdir /run/small && mount -t tmpfs -o size=4k small /run/small && head -c 4096 /dev/zero > /run/small/full
        sear record -o /run/small/profile.sear {workload()} first 50
    """, status=125)
    assert "No space left on device" in result.stderr and int(result.stdout) >= 50 * MS
