"""The process behind a job: `python -m ood_core.training.worker FOLDER`."""

import sys
import time
import traceback
from pathlib import Path
from typing import Any

from ood_core.errors import LensError
from ood_core.runs.run import replace_file
from ood_core.runs.store import RunStore
from ood_core.training.jobs import STATE, Job, JobState
from ood_core.training.train import Request, train


class Worker:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.requests = [Request(**fields) for fields in Job(folder).description()["requests"]]
        self.state = JobState()
        self.first_epoch_ended = 0.0

    def publish(self, **changes: Any) -> None:
        self.state = self.state.model_copy(update=changes)
        replace_file(self.folder / STATE, self.state.model_dump_json().encode())

    def on_epoch(self, record: dict[str, Any], total: int) -> None:
        done, left = record["epoch"], None
        if done == 1:
            self.first_epoch_ended = time.monotonic()
        else:
            later = (len(self.requests) - self.state.current - 1) * total
            left = (time.monotonic() - self.first_epoch_ended) / (done - 1) * (total - done + later)
        message = f"Epoch {done} of {total}"
        if done == total:
            slow = self.requests[self.state.current].projection
            message = "Measuring" + (
                " and projecting (UMAP compiles for a minute or two on first use)" * slow
            )
        self.publish(message=message, epochs=total, history=[*self.state.history, record], seconds_left=left)

    def run(self) -> None:
        store = RunStore(self.folder.parents[1])
        try:
            for number, request in enumerate(self.requests):
                self.publish(current=number, history=[], message="Preparing the data")
                run = store.add(train(request, self.on_epoch)[1])
                self.publish(run_ids=[*self.state.run_ids, run.id])
            self.publish(status="done", message="Finished", seconds_left=None)
        except LensError as error:
            print(error, flush=True)
            self.publish(status="failed", message=str(error))
        except Exception as error:
            traceback.print_exc()
            self.publish(status="failed", message=f"Training crashed: {error!r}. Finished runs are kept.")


if __name__ == "__main__":
    Worker(Path(sys.argv[1])).run()
