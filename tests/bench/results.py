"""Runs benchmark rounds and prints the results."""

import statistics

median = statistics.median


def take_turns(rounds, **contenders):
    """Returns each contender's samples.

    The order rotates with each round, so that no contender always follows the same one's cleanup.
    """
    names, samples = list(contenders), {name: [] for name in contenders}
    for number in range(rounds):
        shift = number % len(names)
        for name in names[shift:] + names[:shift]:
            samples[name].append(contenders[name]())
    return samples


def describe(seconds):
    low, middle, high = (1000 * pick(seconds) for pick in (min, median, max))
    digits = 0 if middle >= 20 else 2
    return f"{middle:.{digits}f} ms ({low:.{digits}f}-{high:.{digits}f})"


def verdict(is_met):
    return "met" if is_met else "MISSED"


def heading(text):
    print(f"\n{text}\n", flush=True)


def row(label, *cells):
    print(f"{label:<38}" + "".join(f"{cell:<26}" for cell in cells).rstrip(), flush=True)


def compare(label, own, other, target):
    ratio = median(own) / median(other)
    row(label, describe(own), describe(other), f"{ratio:.2f}   {verdict(ratio <= target)}")
