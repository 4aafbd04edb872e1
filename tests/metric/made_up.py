"""The counts that evaluate.c gives events."""

SECONDS = 3
TSC_FREQUENCY = 2e9
ANY_THREAD, ONE_THREAD_ACTIVE, SLOTS = 1 << 21, 0x23C, 0x400
SLOT_CLASSES = (0x8000, 0x8100, 0x8200, 0x8300)


def count(code, extra=0, smt=0):
    if code == SLOTS:
        return sum(map(count, SLOT_CLASSES))
    if code == ONE_THREAD_ACTIVE and not smt:
        return count(0x13C)
    if code & ANY_THREAD:
        return 2 * count(code - ANY_THREAD, extra, smt)
    is_large = code in (0x3C, 0x76, 0x11, *SLOT_CLASSES)
    return (code * 7919 + extra * 104729) % 99991 + (1000000 if is_large else 1000)
