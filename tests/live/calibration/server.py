"""The demo agent in a process of its own, which SIGKILL can end at a scripted step."""

import asyncio
import multiprocessing
import os
import signal
from collections import Counter

from simlib.live import DemoAgent

# Forking from a process that has the SDK loaded takes milliseconds, where a fresh start takes seconds.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["simlib.live.server", "sqlalchemy.dialects.sqlite", "aiosqlite", "pytest"])


def _serve(settings, folder, crash_at, pipe):
    def die_at(step):
        if step == crash_at:
            (folder / "crashed").touch()
            os.kill(os.getpid(), signal.SIGKILL)

    class Journaled(DemoAgent):
        """Its counts go to a file, which outlives it."""

        def _watch(self, what, task_id):
            die_at(what == "effects" and "before_effect")
            with (folder / "journal").open("a") as journal:
                print(what, file=journal)
            die_at(what == "effects" and "after_effect")

    strategy = settings["strategy"].removeprefix("read-before-resend").lstrip("+") or "none"
    db = folder / "tasks.db" if settings["server"]["store"] == "durable" else None
    agent = Journaled(strategy, db=db, work=settings["server"]["work"], window=settings["dedup"]["window"]).start()
    pipe.send(int(agent.url.rpartition(":")[2]))
    pipe.poll(None)  # until the parent goes


class Server:
    def __init__(self, settings, folder):
        self.settings = settings
        self.folder = folder
        self._lock = asyncio.Lock()
        self._process = None

    @property
    def counts(self):
        return Counter((self.folder / "journal").read_text().split())

    @property
    def crashed(self):
        return (self.folder / "crashed").exists()

    async def port(self):
        """Where it listens. It is started first, if it has not been or has died."""
        async with self._lock:
            if not (self._process and self._process.is_alive()):
                self._port = await asyncio.to_thread(self._start)
            return self._port

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.join()
            self._pipe.close()

    def _start(self):
        self.stop()
        (self.folder / "journal").touch()
        steps = [fault["at"] for fault in self.settings["faults"] if fault["do"] == "crash" and not self.crashed]
        self._pipe, theirs = PROCESSES.Pipe()
        arguments = (self.settings, self.folder, steps[0] if steps else None, theirs)
        self._process = PROCESSES.Process(target=_serve, args=arguments, daemon=True)
        self._process.start()
        theirs.close()
        return self._pipe.recv()
