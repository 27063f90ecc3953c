"""Distributes a prediction job with Ray Data."""

import os
import pickle
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from estkit.jobs.protocols import Predictor
from estkit.jobs.shards import ShardSettings, open_shard_store, write_shard
from estkit.types import Dialogue, Prediction
from estkit.utils.optional_dependencies import require_extra

type PredictorFactory = Callable[..., Predictor[Prediction]]
"""Loads the predictor. Workers call it with `threads=1`."""

# The input of a pending shard. It is pickled, because the JSON form merges labels with metadata.
_BATCH_SUFFIX = ".dialogues"


class _ShardWorker:
    """A Ray actor that loads the predictor once, and writes one shard per call."""

    def __init__(self, load_predictor: PredictorFactory, settings: ShardSettings) -> None:
        self._predictor = load_predictor(threads=1)
        self._settings = settings

    def __call__(self, task: dict[str, str]) -> dict[str, str]:
        shard_path = Path(task["shard_path"])
        batch = pickle.loads(shard_path.with_suffix(_BATCH_SUFFIX).read_bytes())
        write_shard(self._predictor, batch, shard_path, self._settings)
        return task


def predict_with_ray(
    load_predictor: PredictorFactory, dialogues: Iterable[Dialogue], output_path: Path, redact: bool = False
) -> None:
    """Write predictions to a file, using the cluster at RAY_ADDRESS or else a local one. The job is resumable.

    Args:
        load_predictor: A picklable function that loads the tracker, once in the driver and once in each worker.
        dialogues: Validated dialogues. A dialogue is never split across shards.
        output_path: A .jsonl, .csv, .xlsx or .parquet path, in a directory that every node can access.
        redact: Whether to mask personal details in the output.

    Raises:
        DependencyError: Ray is not installed.
        InputError: `output_path` is a directory or has an unsupported suffix, or another job is writing it.
        LimitError: The rows exceed the capacity of an xlsx sheet.
        OSError: The disk is full.
    """
    require_extra("ray")
    predictor = load_predictor()
    pending_paths = []
    with open_shard_store(output_path, predictor.fingerprint, redact) as shard_store:
        try:
            for batch in predictor.iter_batches(dialogues):
                if shard_path := shard_store.register_batch(batch):
                    pending_paths.append(shard_path)
                    shard_path.with_suffix(_BATCH_SUFFIX).write_bytes(pickle.dumps(batch))
            if pending_paths:
                _run_workers(load_predictor, pending_paths, shard_store.settings)
        finally:
            for shard_path in pending_paths:
                shard_path.with_suffix(_BATCH_SUFFIX).unlink(missing_ok=True)


def _run_workers(load_predictor: PredictorFactory, shard_paths: Sequence[Path], settings: ShardSettings) -> None:
    # Without an address, Ray would join the cluster that was started last on this machine.
    address = os.environ.get("RAY_ADDRESS") or "local"
    # Ray reads these variables on import.
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if address == "local":  # Binds a local cluster to the loopback interface.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    import ray

    if not ray.is_initialized():
        ray.init(address=address, include_dashboard=False, log_to_driver=False)
    actor_pool = ray.data.ActorPoolStrategy(size=min(len(shard_paths), int(ray.cluster_resources()["CPU"])))
    tasks = [{"shard_path": str(shard_path)} for shard_path in shard_paths]
    dataset = ray.data.from_items(tasks, override_num_blocks=len(tasks))
    dataset.map(
        _ShardWorker, fn_constructor_args=(load_predictor, settings), compute=actor_pool, num_cpus=1
    ).materialize()
