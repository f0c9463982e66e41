"""Writers that send through both replicas of ingest, and retry as a careful client would."""

import concurrent.futures
import contextlib
import threading
import time
from collections.abc import Iterator
from random import Random

from tests.failover.journal import Outcome, Write
from tests.failover.records import writes
from tests.failover.rig import Rig
from tests.failover.waiting import Deadline

WRITERS = 6
MEAN_PAUSE = 0.5


def deliver(rig: Rig, write: Write, random: Random, aborted: threading.Event) -> None:
    """Retries through either replica. Some refused writes are dropped, so that the audit can look for them."""
    takes_no_for_an_answer = not write.is_valid or random.random() < 0.3
    deadline = Deadline(300)
    while not aborted.is_set():
        ingest = random.choice(rig.services.replicas["ingest"])
        if rig.journal.send(write, ingest, timeout=random.choice([2, 30])):
            return
        if takes_no_for_an_answer and write.outcome is Outcome.REFUSED:
            return
        assert deadline.elapsed() < deadline.seconds, f"never acknowledged: {write}"
        time.sleep(0.3)


@contextlib.contextmanager
def writing(rig: Rig, seed: str) -> Iterator[None]:
    """Writes until the block ends, and then sees the last writes through. Each use needs a seed of its own."""
    stopped = threading.Event()
    aborted = threading.Event()

    def run(writer_seed: str) -> None:
        # Apart from the records' own generator, whose sequence must not depend on the number of retries.
        random = Random(f"{writer_seed} delivery")
        for write in writes(writer_seed):
            if stopped.wait(random.uniform(0, 2 * MEAN_PAUSE)):
                return
            deliver(rig, write, random, aborted)

    with concurrent.futures.ThreadPoolExecutor(WRITERS) as pool:
        writers = [pool.submit(run, f"{seed}-{number}") for number in range(WRITERS)]
        try:
            yield
            stopped.set()
            for writer in writers:
                writer.result()
        finally:
            stopped.set()
            aborted.set()
