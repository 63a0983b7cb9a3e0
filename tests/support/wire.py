"""What passes over a pair's cables."""

import contextlib
import socket
import struct

ETH_P_ALL = 3
SO_RCVBUFFORCE, SO_TIMESTAMPNS = 33, 35
IPV4, ICMP, ECHO_REQUEST = b"\x08\x00", 1, 8


@contextlib.contextmanager
def tapped(host, cable):
    """Gives a function that returns the frames from `host` since its last call, with their times.

    The kernel keeps them meanwhile.
    """
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0) as tap:
        tap.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 256 << 20)
        tap.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        tap.bind((f"{host.name}-{cable}", ETH_P_ALL))
        tap.setblocking(False)

        def read():
            frames = []
            with contextlib.suppress(BlockingIOError):
                while True:
                    frame, notes, _, (_, _, direction, *_) = tap.recvmsg(1 << 17, 64)
                    if direction != socket.PACKET_OUTGOING:
                        frames.append((struct.unpack("ll", notes[0][2]), frame))
            return frames

        yield read


class Pulse:
    """Where a LoadedGuest has run, by its pings. It asks no agent and no libvirtd."""

    def __init__(self, guest, taps):
        self.sender, self.taps, self.beats = socket.inet_aton(guest.address), taps, []

    def read(self):
        """The host and the sequence number of each ping so far."""
        for host, tap in self.taps.items():
            for time, frame in tap():
                is_icmp = frame[12:14] == IPV4 and frame[23] == ICMP
                if is_icmp and frame[26:30] == self.sender and frame[34] == ECHO_REQUEST:
                    self.beats.append((time, host.name, int.from_bytes(frame[40:42], "big")))
        return [beat[1:] for beat in sorted(self.beats)]

    def hosts(self):
        """Each host again whenever the pings change over to it."""
        names = [name for name, _ in self.read()]
        return [name for name, before in zip(names, [None, *names]) if name != before]

    def has_repeated(self):
        """Whether two copies of the guest have gone on from one state."""
        numbers = [number for _, number in self.read()]
        return len(set(numbers)) < len(numbers)


@contextlib.contextmanager
def pulse_of(guest, hosts):
    with contextlib.ExitStack() as stack:
        yield Pulse(guest, {host: stack.enter_context(tapped(host, "guests")) for host in hosts})
