"""Packet capture on the veth links of a host pair."""

import contextlib
import socket
import struct

ETH_P_ALL = 3
SO_RCVBUFFORCE, SO_TIMESTAMPNS = 33, 35
IPV4, ICMP, ECHO_REQUEST = b"\x08\x00", 1, 8


@contextlib.contextmanager
def tapped(host, network):
    """Yields a function that returns the timestamped frames that `host` sent since the last call.

    The kernel buffers the frames between calls.
    """
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0) as tap:
        tap.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 256 << 20)
        tap.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        tap.bind((f"{host.name}-{network}", ETH_P_ALL))
        tap.setblocking(False)

        def read():
            frames = []
            with contextlib.suppress(BlockingIOError):
                while True:
                    frame, ancillary, _, (_, _, direction, *_) = tap.recvmsg(1 << 17, 64)
                    if direction != socket.PACKET_OUTGOING:
                        frames.append((struct.unpack("ll", ancillary[0][2]), frame))
            return frames

        yield read


class Pulse:
    """Tracks a LoadedGuest's host by its pings, without asking an agent or libvirtd."""

    def __init__(self, guest, taps):
        self.sender, self.taps, self.pings = socket.inet_aton(guest.address), taps, []

    def read(self):
        """Returns the host and the sequence number of each ping so far."""
        for host, tap in self.taps.items():
            for time, frame in tap():
                is_icmp = frame[12:14] == IPV4 and frame[23] == ICMP
                if is_icmp and frame[26:30] == self.sender and frame[34] == ECHO_REQUEST:
                    self.pings.append((time, host.name, int.from_bytes(frame[40:42], "big")))
        return [ping[1:] for ping in sorted(self.pings)]

    def hosts(self):
        """Returns the hosts that the pings came from, in order, with one entry for each change."""
        names = [name for name, _ in self.read()]
        return [name for name, before in zip(names, [None, *names]) if name != before]

    def has_repeated(self):
        """Whether a sequence number repeats, which means that two copies of the guest have run."""
        numbers = [number for _, number in self.read()]
        return len(set(numbers)) < len(numbers)


@contextlib.contextmanager
def pulse_of(guest, hosts):
    with contextlib.ExitStack() as stack:
        yield Pulse(guest, {host: stack.enter_context(tapped(host, "guests")) for host in hosts})
