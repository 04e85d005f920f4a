#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process. It mounts the host's files read-only and one shared folder, each at the host's own path,
# and then runs the scripts that the host names on the second serial port.
/bin/busybox --install -s /bin
mount -t devtmpfs dev /dev
for module in /modules/*; do insmod "$module"; done
shared=$(cat /shared_path)

mount -t 9p -o ro,trans=virtio,version=9p2000.L,msize=512000,cache=loose root /files

# Without /.dockerenv, so that the guest is a host even where the tests run in a container.
mount -t tmpfs -o mode=755 top /host
for entry in /files/*; do
    if [ -L "$entry" ]; then
        cp -P "$entry" /host
    elif [ -d "$entry" ]; then
        mkdir "/host/${entry##*/}"
        mount --bind "$entry" "/host/${entry##*/}"
    fi
done
mkdir -p "/host$shared" /host/proc /host/sys /host/run /host/dev
mount -t 9p -o trans=virtio,version=9p2000.L,msize=512000,cache=mmap shared "/host$shared"
mount -t proc proc /host/proc
mount -t sysfs sys /host/sys
mount -t cgroup2 cgroup /host/sys/fs/cgroup
# As systemd would. Until some controller is enabled, new cgroups lack the one for perf events too.
echo +pids > /host/sys/fs/cgroup/cgroup.subtree_control
mount -t tracefs trace /host/sys/kernel/tracing
mount -t tmpfs -o mode=1777 run /host/run
# From the shared folder, sear would be read anew each time that it starts, and stall whenever it reaches another page.
cp -r "/host$shared/bin" /host/run/bin
mount --bind /host/run/bin "/host$shared/bin"
mount -t devtmpfs dev /host/dev
mkdir /dev/pts
mount -t devpts pts /host/dev/pts
ln -s /proc/self/fd /dev/fd

# A real change of root, and not a chroot, so that the kernel gives paths as the host has them.
cat > /host/run/serve <<'END'
export PATH=/usr/sbin:/usr/bin:/sbin:/bin TMPDIR=/run HOME=/run
exec <"/dev/$script_port" 3>"/dev/$script_port"
stty raw -echo
echo ready >&3
while read -r script; do
    sh -e "$script" </dev/null >/run/out 2>/run/err 3>&-
    status=$?
    # Newer kernels keep what is written to the shared folder until the last process closes the file.
    busybox mv /run/out "$script.out"
    busybox mv /run/err "$script.err"
    busybox sync
    echo "$status" >&3
done
END
exec switch_root /host /bin/sh /run/serve
